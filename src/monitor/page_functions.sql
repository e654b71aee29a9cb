-- template.c explains the tags. The page has no script, and fetches nothing.
CREATE FUNCTION batchrecon.report_template() RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN $html$<!DOCTYPE html>
<html lang=en>
<head>
<meta charset=utf-8>
<meta name=viewport content="width=device-width, initial-scale=1">
<meta http-equiv=Content-Security-Policy content="default-src 'none'; style-src 'unsafe-inline'">
<title>{{verdict}}. {{signed_off}}</title>
<style>
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2430; background: #fff; max-width: 1160px; margin: 0 auto;
       padding: 24px; print-color-adjust: exact }
header { padding: 16px 20px; border-left: 6px solid #1a7f4b; background: #ecf8f1 }
header.bad { border-color: #b42318; background: #fdf0ee }
h1 { font-size: 24px; margin: 0 0 8px }
h1 small { display: block; font-size: 17px; font-weight: 400 }
h2 { font-size: 17px; margin: 30px 0 6px; break-after: avoid }
p { margin: 6px 0 }
.scroll { overflow-x: auto }
table { border-collapse: collapse; width: 100%; font-size: 14px }
tr { break-inside: avoid }
th, td { text-align: left; vertical-align: baseline; padding: 6px 10px; border-bottom: 1px solid #e1e5ea }
th { color: #566170; font-weight: 600; vertical-align: bottom; border-color: #9aa4b1 }
th:first-child, td:first-child { padding-left: 0 }
th:last-child, td:last-child { padding-right: 0 }
td small { display: block }
.n { text-align: right; font-variant-numeric: tabular-nums }
td.n, .word { white-space: nowrap }
.id { font: 13px ui-monospace, monospace; overflow-wrap: anywhere; min-width: 6em }
.prose { overflow-wrap: anywhere; min-width: 9em }
.step { width: 36%; min-width: 18em }
.alarm { color: #b42318; fill: #b42318; font-weight: 600 }
.note, td small { color: #566170; font-size: 13px }
svg { width: 100%; min-width: 640px; font-size: 12px; fill: #566170 }
.axis { stroke: #e1e5ea }
.drift { stroke: #b42318; stroke-dasharray: 4 3 }
i { display: inline-block; width: 10px; height: 10px; margin-left: 12px }
.new { fill: #b42318; background: #b42318 }
.carried { fill: #f0a79e; background: #f0a79e }
.none { fill: #1a7f4b; background: #1a7f4b }
@page { size: landscape }
@media print { body { padding: 0 } table { font-size: 11px } .scroll { overflow: visible } }
</style>
</head>
<body>
<header{{#needs_action}} class=bad{{/needs_action}}>
<h1>{{verdict}}
<small>{{signed_off}}{{#each signed_off_sums}}, {{currency}} {{at_stake}}{{/each signed_off_sums}}</small></h1>
<p>Since the last run: {{opened}} new, {{carried}} carried, {{closed}} closed.</p>
<p class=note>Reconciliation run {{run_id}}, {{ran_at}}.
{{#others}}{{others}} not in this run.{{/others}}
{{^is_last}}<b>A later run has replaced it.</b>{{/is_last}}</p>
</header>

<h2>Both sides</h2>
{{^totals}}<p>Neither side has any payments yet.</p>{{/totals}}
{{#totals}}<div class=scroll><table>
<thead><tr>
  <th>Partner</th><th>Currency</th><th class=n>Our items</th><th class=n>Our sum</th><th class=n>Ledger items</th>
  <th class=n>Ledger sum</th><th class=n>In transit</th><th class=n>Other gap</th><th class=n>Differing items</th>
  <th>Booked to</th>
</tr></thead>
{{#each totals}}<tr>
  <td>{{partner}}</td>
  <td>{{currency}}</td>
  <td class=n>{{outbox_count}}</td>
  <td class=n>{{ours}}</td>
  <td class=n>{{ledger_count}}</td>
  <td class=n>{{theirs}}</td>
  <td class=n>{{in_transit}}</td>
  <td class="n{{#gap}} alarm{{/gap}}">{{gap}}</td>
  <td class="n{{#differences}} alarm{{/differences}}">{{differences}}</td>
  <td class=word>{{booked_to}}{{^booked_to}}none yet{{/booked_to}}</td>
</tr>{{/each totals}}</table></div>
<p class=note>All days so far. Other gap = ledger sum + in transit &minus; our sum. It includes what is signed off.
{{#totals_unlisted}}{{totals_unlisted}} more rows are in batchrecon.reconciliation_runs.{{/totals_unlisted}}</p>
{{/totals}}

<h2>Waiting for a person</h2>
{{^open}}<p>Nothing waits for a person.</p>{{/open}}
{{#open}}<div class=scroll><table>
<thead><tr>
  <th>No.</th><th>Partner</th><th>Item</th><th>What</th><th>Currency</th><th class=n>Ours</th>
  <th class=n>Ledger</th><th class=n>Age</th><th>Next step</th><th>Owner</th>
</tr></thead>
{{#each open}}<tr>
  <td>{{discrepancy_id}}</td>
  <td>{{partner}}</td>
  <td class=id>{{item}}</td>
  <td class=prose>{{kind}}{{#detail}} <small>{{detail}}</small>{{/detail}}</td>
  <td>{{currency}}</td>
  <td class=n>{{ours}}</td>
  <td class=n>{{theirs}}</td>
  <td class=n>{{age}}</td>
  <td class="prose step">{{next_step}}{{#note}} <small>Note: {{note}}</small>{{/note}}</td>
  <td>{{owner}}</td>
</tr>{{/each open}}</table></div>
{{#open_unlisted}}<p class=note>These are the largest in each currency.
{{open_unlisted}} more are in batchrecon.leftovers_csv().</p>
{{/open_unlisted}}{{/open}}

{{#ages}}<h2>How long they have waited</h2>
<div class=scroll><table>
<thead><tr>
  <th>Owner</th><th>Partner</th><th>What</th><th>Currency</th><th class=n>At stake</th><th class=n>Items</th>
  <th class=n>Up to 7 days</th><th class=n>8 to 30 days</th><th class=n>Longer</th>
  <th class=n>Oldest, in days</th>
</tr></thead>
{{#each ages}}<tr>
  <td>{{owner}}</td>
  <td>{{partner}}</td>
  <td class=word>{{kind}}</td>
  <td>{{currency}}</td>
  <td class=n>{{at_stake}}</td>
  <td class=n>{{items}}</td>
  <td class=n>{{week}}</td>
  <td class=n>{{month}}</td>
  <td class="n alarm">{{older}}</td>
  <td class=n>{{oldest}}</td>
</tr>{{/each ages}}</table></div>
{{/ages}}

{{#signed_off_items}}<h2>Signed off</h2>
<div class=scroll><table>
<thead><tr>
  <th>No.</th><th>Partner</th><th>Item</th><th>What</th><th>Currency</th><th class=n>Ours</th>
  <th class=n>Ledger</th><th class=n>Gap</th><th>Why</th><th>By</th><th>On</th>
</tr></thead>
{{#each signed_off_items}}<tr>
  <td>{{discrepancy_id}}</td>
  <td>{{partner}}</td>
  <td class=id>{{item}}</td>
  <td class=word>{{kind}}</td>
  <td>{{currency}}</td>
  <td class=n>{{ours}}</td>
  <td class=n>{{theirs}}</td>
  <td class=n>{{gap}}</td>
  <td class=prose>{{note}}</td>
  <td>{{signed_off_by}}</td>
  <td class=word>{{signed_off_on}}</td>
</tr>{{/each signed_off_items}}</table></div>
{{#signed_off_unlisted}}<p class=note>These are the largest in each currency.
{{signed_off_unlisted}} more are in batchrecon.leftovers_csv().</p>
{{/signed_off_unlisted}}{{/signed_off_items}}

{{#payouts}}<h2>Payouts</h2>
<div class=scroll><table>
<thead><tr>
  <th>Gateway</th><th>Payout</th><th>Currency</th><th class=n>Gross</th><th class=n>Fees</th>
  <th class=n>Paid out</th><th>Status</th><th>Sent on</th><th>Arrived on</th>
</tr></thead>
{{#each payouts}}<tr>
  <td>{{partner}}</td>
  <td class=id>{{payout_id}}</td>
  <td>{{currency}}</td>
  <td class=n>{{gross}}</td>
  <td class=n>{{fees}}</td>
  <td class=n>{{amount}}</td>
  <td class="word{{#alarm}} alarm{{/alarm}}">{{status}}{{^status}}not followed{{/status}}</td>
  <td class=word>{{sent_on}}</td>
  <td class=word>{{arrived_on}}</td>
</tr>{{/each payouts}}</table></div>
<p class=note>As they stand now: those that have not arrived, and the last five that have.</p>
{{/payouts}}

{{#totals}}<h2>Fees, and other money outside the comparison</h2>
<div class=scroll><table>
<thead><tr>
  <th>Partner</th><th>Currency</th><th class=n>Fees</th><th class=n>Paid out to our bank</th>
  <th class=n>Fee, payout and other rows</th><th class=n>Failed payments</th><th class=n>Unfinished payments</th>
</tr></thead>
{{#each totals}}<tr>
  <td>{{partner}}</td>
  <td>{{currency}}</td>
  <td class=n>{{fees}}</td>
  <td class=n>{{payouts}}</td>
  <td class=n>{{other}}</td>
  <td class=n>{{failed}}</td>
  <td class=n>{{waiting}}</td>
</tr>{{/each totals}}</table></div>
{{/totals}}

<h2>Since the last run</h2>
{{^changes}}<p>Nothing was opened, carried or closed.</p>{{/changes}}
{{#changes}}<div class=scroll><table>
<thead><tr>
  <th>Change</th><th>Partner</th><th>What</th><th>Currency</th><th class=n>Items</th>
  <th class=n>Ledger less ours</th>
</tr></thead>
{{#each changes}}<tr>
  <td>{{change}}</td>
  <td>{{partner}}</td>
  <td class=word>{{kind}}</td>
  <td>{{currency}}</td>
  <td class=n>{{items}}</td>
  <td class=n>{{gap}}</td>
</tr>{{/each changes}}</table></div>
{{/changes}}

<h2>Open differences at each run</h2>
<div class=scroll><svg viewBox="0 0 994 174" role=img aria-label="Open differences at each run">
<path class=axis d="M60 28H964M60 148H964"/>
<text x=54 y=148 text-anchor=end>0</text><text x=54 y=32 text-anchor=end>{{tallest}}</text>
{{#each bars}}<g transform="translate({{x}} 148)"><title>{{day}}: {{carried}} carried, {{opened}} new</title>
{{#none}}<path class=none d="M0 0v-3h22V0"/>{{/none}}
{{^none}}<path class=new d="M0 0v-{{height}}h22V0"/><path class=carried d="M0 0v-{{carried_height}}h22V0"/>{{/none}}
{{#labelled}}<text x=11 y=18 text-anchor=middle>{{day}}</text>{{/labelled}}</g>
{{/each bars}}
{{#each drift}}<path class=drift d="M{{x}} 4V148"/>
<text class=alarm x={{x}} y=15 {{#on_the_right}}dx=-6 text-anchor=end{{/on_the_right}}
{{^on_the_right}}dx=6{{/on_the_right}}>Drift began on {{#or_before}}or before {{/or_before}}{{day}}</text>
{{/each drift}}
</svg></div>
<p class=note><i class=new></i> new <i class=carried></i> carried <i class=none></i> none</p>
</body>
</html>$html$;
COMMENT ON FUNCTION batchrecon.report_template IS 'Internal: the report''s page.';

