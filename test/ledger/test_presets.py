"""The gateways' presets, on small files in their providers' layouts."""

import pytest

STRIPE_HEADER = (
    "balance_transaction_id,source_id,created_utc,currency,gross,fee,net,reporting_category,"
    "customer_facing_amount,customer_facing_currency,automatic_payout_id,description,payment_metadata[item_id]\n"
)
ADYEN_HEADER = (
    "Merchant Account,Psp Reference,Merchant Reference,Creation Date,Type,Modification Reference,"
    "Gross Currency,Gross Debit (GC),Gross Credit (GC),Net Currency,Net Debit (NC),Net Credit (NC),"
    "Commission (NC),Markup (NC),Scheme Fees (NC),Interchange (NC),Batch Number\n"
)
STL_HEADER = (
    "CH,Transaction ID,Invoice ID,PayPal Reference ID,Transaction Event Code,Transaction Completion Date,"
    "Transaction Debit or Credit,Gross Transaction Amount,Gross Transaction Currency,"
    "Fee Debit or Credit,Fee Amount,Fee Currency,Bank Reference ID\n"
)


def stl_footer(currency, credit_sum, debit_sum, count):
    return f"SF,{currency},{credit_sum},{debit_sum},0,0,{'CR,0,' * 5}0,{count}\n"


SAMPLES = {
    "stripe": STRIPE_HEADER
    + """txn_1,ch_1,2026-03-01 10:00:00,usd,100.00,3.20,96.80,charge,100.00,usd,po_1,Order 1,pay_1
txn_2,re_1,2026-03-01 10:00:00,usd,-35.00,-1.02,-33.98,partial_capture_reversal,-35.00,usd,po_1,,pay_1
txn_3,ch_2,2026-03-01 10:00:00,usd,54.20,1.87,52.33,charge,8000,jpy,po_1,,pay_2
txn_4,re_2,2026-03-01 10:00:00,usd,-6.80,0,-6.80,refund,-1000,jpy,po_1,,pay_2
txn_5,re_2,2026-03-01 10:00:00,usd,6.80,0,6.80,refund_failure,1000,jpy,po_1,,pay_2
txn_6,du_1,2026-03-01 10:00:00,usd,-54.00,15.00,-69.00,dispute,8000,jpy,po_1,,pay_2
txn_7,,2026-03-01 10:00:00,usd,-0.50,0,-0.50,fee,,,po_1,Radar,
txn_8,,2026-03-01 10:00:00,usd,-5.00,0,-5.00,risk_reserved_funds,,,po_1,,
txn_9,po_1,2026-03-03 10:00:00,usd,-40.65,0,-40.65,payout,,,,,
""",
    "adyen": ADYEN_HEADER
    + """Shop,881,pay_1,2026-03-01 10:00:00,Settled,M1,USD,,100,USD,,98.90,,0.60,0.20,0.30,7
Shop,882,pay_2,2026-03-01 10:00:00,SettledInstallment,M2,EUR,,50.00,USD,,53.00,1.00,,,,7
Shop,881,pay_1,2026-03-01 10:00:00,Refunded,M3,USD,10,,USD,10.20,,,0.20,,,7
Shop,881,pay_1,2026-03-01 10:00:00,RefundedReversed,M3,USD,,10,USD,,10,,,,,7
Shop,881,pay_1,2026-03-01 10:00:00,Chargeback,M4,USD,30,,USD,37.50,,7.50,,,,7
Shop,881,pay_1,2026-03-01 10:00:00,ChargebackReversed,M5,USD,,30,USD,,30,,,,,7
Shop,,,2026-03-02 10:00:00,Fee,Transaction Fees,EUR,,,USD,1.20,,,,,,7
Shop,,,2026-03-02 10:00:00,PaymentCost,,,,,USD,0.10,,0.10,,,,7
Shop,,,2026-03-02 10:00:00,DepositCorrection,,,,,USD,20,,,,,,7
Shop,,,2026-03-02 10:00:00,MerchantPayout,"TX1234XT batch 7, Shop",,,,USD,122.90,,,,,,7
Shop,883,pay_3,2026-03-03 10:00:00,Settled,M6,USD,,5,USD,,5,,,,,8
""",
    "paypal": """Date,Time,Type,Status,Currency,Gross,Fee,Net,Transaction ID,Reference Txn ID,Invoice Number
03/01/2026,10:00:00,Website Payment,Completed,USD,"1,084.00",-31.74,"1,052.26",T1,AUTH,pay_1
03/01/2026,10:00:00,General Payment,Pending,USD,5.00,-0.45,4.55,T2,,pay_2
03/01/2026,10:00:00,General Currency Conversion,Completed,USD,-50.00,0.00,-50.00,T3,,pay_1
03/01/2026,10:00:00,Tax collected by partner,Completed,USD,-3.00,0.00,-3.00,T4,T1,
03/01/2026,10:00:00,General Payment,Completed,USD,-15.00,0.00,-15.00,T5,,
03/13/2026,10:00:00,Payment Refund,Completed,USD,-4.00,0.12,-3.88,T6,T1,pay_1
03/13/2026,10:00:00,Chargeback,Completed,USD,-80.00,0.00,-80.00,T7,T1,
03/13/2026,10:00:00,Chargeback Fee,Completed,USD,-20.00,0.00,-20.00,T8,T7,
03/13/2026,10:00:00,General Withdrawal,Completed,USD,-800.00,...,-800.00,T9,,
""",
    "paypal_stl": "RH,2026/03/02 04:00:00 -0800,X\nFH,01\n"
    + STL_HEADER
    + """SB,T1,pay_1,AUTH,T0006,2026/03/01 00:00:30 -0800,CR,5200,USD,DR,181,USD,
SB,T2,,T1,T1201,2026/03/01 00:00:30 -0800,DR,5200,USD,CR,151,USD,
SB,T3,,T2,T0106,2026/03/01 00:00:30 -0800,DR,2000,USD,,,,
SB,T4,INV-9,,T0000,2026/03/01 00:00:30 -0800,DR,1500,USD,,,,
SB,T5,,T1,T5000,2026/03/01 00:00:30 -0800,DR,300,USD,,,,
SB,T6,,,T0400,2026/03/01 00:00:30 -0800,DR,100,USD,,,,1047
SB,T7,pay_2,,T0006,2026/03/01 00:00:30 -0800,CR,10000,JPY,,,,
"""
    + stl_footer("USD", 5200, 9100, 7)
    + stl_footer("JPY", 10000, 0, 1)
    + "SC,7\nFF,7\n",
}

COLUMNS = "item_id, partner_reference, kind, amount, currency, fee, net, payout_id"
ROWS = {
    "stripe": [
        "pay_1 ch_1 payment 100.00 USD 3.20 96.80 po_1",
        "pay_1 re_1 payment -35.00 USD -1.02 -33.98 po_1",
        "pay_2 ch_2 payment 8000 JPY 1.87 52.33 po_1",
        "pay_2 re_2 refund -1000 JPY 0 -6.80 po_1",
        "pay_2 re_2 refund_return 1000 JPY 0 6.80 po_1",
        "pay_2 du_1 return -8000 JPY 15.00 -69.00 po_1",
        "- txn_7 fee -0.50 USD 0 -0.50 po_1",
        "- txn_8 other -5.00 USD 0 -5.00 po_1",
        "- po_1 payout -40.65 USD 0 -40.65 po_1",
    ],
    "adyen": [
        "pay_1 881 payment 100 USD 1.10 98.90 TX1234XT",
        "pay_2 882 payment 50.00 EUR 1.00 53.00 TX1234XT",
        "pay_1 881 refund -10 USD 0.20 -10.20 TX1234XT",
        "pay_1 881 refund_return 10 USD - 10 TX1234XT",
        "pay_1 881 return -30 USD 7.50 -37.50 TX1234XT",
        "pay_1 881 return 30 USD - 30 TX1234XT",
        "- - fee -1.20 USD - -1.20 TX1234XT",
        "- - fee 0.00 USD 0.10 -0.10 TX1234XT",
        "- - other 0 USD - -20 TX1234XT",
        "- - payout -122.90 USD - -122.90 TX1234XT",
        "pay_3 883 payment 5 USD - 5 -",
    ],
    "paypal": [
        "pay_1 T1 payment 1084.00 USD 31.74 1052.26 -",
        "pay_2 T2 other 5.00 USD - 4.55 -",
        "pay_1 T3 other -50.00 USD - -50.00 -",
        "- T4 other -3.00 USD - -3.00 -",
        "- T5 other -15.00 USD - -15.00 -",
        "pay_1 T6 refund -4.00 USD -0.12 -3.88 -",
        "- T1 return -80.00 USD 0.00 -80.00 -",
        "- T8 fee -20.00 USD 0.00 -20.00 -",
        "- T9 payout -800.00 USD - -800.00 T9",
    ],
    "paypal_stl": [
        "pay_1 T1 payment 52.00 USD 1.81 - -",
        "- T1 return -52.00 USD -1.51 - -",
        "- T3 fee -20.00 USD - - -",
        "INV-9 T4 other -15.00 USD - - -",
        "- T5 other -3.00 USD - - -",
        "- T6 payout -1.00 USD - - 1047",
        "pay_2 T7 payment 100.00 JPY - - -",
    ],
}


@pytest.mark.parametrize("preset", SAMPLES)
def test_preset(ledger, preset):
    assert ledger.read(SAMPLES[preset], COLUMNS, preset=preset) == ROWS[preset]
    assert set(ledger.read(SAMPLES[preset], "item_id", preset=preset, item_id=None)) == {"-"}
    assert ledger.warnings == []


@pytest.mark.parametrize("preset", SAMPLES)
def test_another_providers_file_gets_its_preset_named(ledger, preset):
    wrong = "adyen" if preset == "stripe" else "stripe"
    assert f'{{"preset": "{preset}"}}' in ledger.refusal(SAMPLES[preset], preset=wrong)


def test_fees_stay_in_the_currency_that_was_settled(ledger):
    rows = ledger.read(SAMPLES["stripe"], "currency, net_currency, description", preset="stripe")
    assert rows[:3] == ["USD USD Order 1", "USD USD -", "JPY USD -"]


def test_an_amount_of_ones_own_stays_in_the_settled_currency(ledger):
    assert ledger.read(SAMPLES["stripe"], "amount, currency", preset="stripe", amount="net")[2] == "52.33 USD"


def test_a_stripe_refund_has_its_own_id_where_the_report_gives_it(ledger):
    header = "created,currency,gross,reporting_category,payment_metadata[item_id],refund_metadata[item_id]\n"
    rows = ["-9,refund,pay_1,ref_1", "9,refund_failure,pay_1,ref_1", "-1,refund,pay_1,", "-9,dispute,pay_1,ref_1"]
    content = header + "".join(f"2026-03-03,usd,{row}\n" for row in rows)
    assert ledger.read(content, "item_id", preset="stripe") == ["ref_1", "ref_1", "pay_1", "pay_1"]


def test_a_report_with_few_columns(ledger):
    content = "payout_id,effective_at_utc,currency,gross,reporting_category\npo_2,2026-03-03,usd,-9,payout\n"
    assert ledger.read(content, COLUMNS, preset="stripe") == ["- - payout -9 USD - - po_2"]


def test_adyen_batches_of_two_accounts(ledger):
    rows = [
        "Shop,1,a,2026-03-01,Settled,,USD,,5,USD,,5,,,,,7",
        "Club,2,b,2026-03-01,Settled,,USD,,6,USD,,6,,,,,7",
        "Club,,,2026-03-01,MerchantPayout,TX2XT batch 7,,,,USD,6,,,,,,7",
        "Shop,,,2026-03-01,MerchantPayout,,,,,USD,5,,,,,,7",
    ]
    assert ledger.read(ADYEN_HEADER + "\n".join(rows), "payout_id", preset="adyen") == ["7", "TX2XT", "TX2XT", "7"]


def test_own_kind_rules_come_before_the_presets(ledger):
    content = SAMPLES["paypal"].replace("Chargeback Fee", "Novelty")
    assert '"Novelty" is not a kind of row' in ledger.refusal(content, preset="paypal")
    rules = {"column": "Type", "map": [["Novelty", "fee"], ["Tax%", "skip"]]}
    kinds = ledger.read(content, "kind", preset="paypal", kind=rules)
    assert kinds == ["payment", "other", "other", "other", "refund", "return", "fee", "payout"]


def test_paypal_times_are_in_their_own_column(ledger):
    ledger.set("timezone", "Asia/Seoul")
    days = ledger.read(SAMPLES["paypal"], "booked_on", preset="paypal", timezone="America/Los_Angeles")
    assert set(days) == {"2026-03-02", "2026-03-14"}


def test_paypal_payments_that_we_send(ledger):
    rows = ledger.read(SAMPLES["paypal_stl"], "kind, amount", preset="paypal_stl", negate=True)
    assert [rows[0], *rows[2:4], rows[5]] == ["other -52.00", "fee -20.00", "payment 15.00", "payout -1.00"]


@pytest.mark.parametrize(
    ("right", "wrong", "warning"),
    [
        ("SF,USD,5200", "SF,USD,5300", "line 11: the file states the sum of credits as 53.00, but its rows give 52.00"),
        ("DR,300,", "DR,301,", "line 11: the file states the sum of debits as 91.00, but its rows give 91.01"),
        ("SC,7", "SC,8", "line 13: the file states the number of rows as 8, but its rows give 7"),
    ],
)
def test_paypal_totals_are_checked(ledger, right, wrong, warning):
    ledger.load(SAMPLES["paypal_stl"].replace(right, wrong), preset="paypal_stl")
    assert ledger.warnings == [warning]


def test_each_paypal_section_has_its_own_totals(ledger):
    quiet_account = STL_HEADER + stl_footer("USD", 0, 0, 0) + "SC,0\n"
    ledger.load(SAMPLES["paypal_stl"] + quiet_account + SAMPLES["paypal_stl"], preset="paypal_stl")
    assert ledger.warnings == []


def test_a_cut_off_paypal_report_is_refused(ledger):
    content = SAMPLES["paypal_stl"]
    assert "cut off" in ledger.refusal(content[: content.index("SB,T5")], preset="paypal_stl")
