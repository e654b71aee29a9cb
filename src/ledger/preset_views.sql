CREATE VIEW batchrecon.ledger_presets (name, format) AS
-- Each of these reads all three messages.
SELECT name, '{
    "syntax": "camt053",
    "item_id": ["EndToEndId", "BatchId"],
    "partner_reference": ["AcctSvcrRef", "TxAcctSvcrRef"],
    "description": "text"}'::jsonb
  FROM (VALUES ('camt052'), ('camt053'), ('camt054')) camt (name)
UNION ALL VALUES
('csv', '{}'::jsonb),

('mt940', '{
    "syntax": "mt940",
    "item_id": ["EREF", "KREF", "customer_reference"],
    "partner_reference": "bank_reference",
    "description": "text"}'),

('bai2', '{
    "syntax": "bai2",
    "item_id": ["EREF", "customer_reference"],
    "partner_reference": "bank_reference",
    "description": "text"}'),

-- The itemized balance, payout reconciliation and payouts reports.
('stripe', '{
    "item_id": [
        {"column": ["refund_metadata[item_id]", "refund_metadata[idempotency_key]"], "for": ["refund", "refund_return"]},
        "payment_metadata[item_id]", "payment_metadata[idempotency_key]"],
    "partner_reference": ["payment_intent_id", "source_id", "balance_transaction_id"],
    "amount": "gross",
    "currency": "currency",
    "original": {"amount": "customer_facing_amount", "currency": "customer_facing_currency"},
    "fee": "fee",
    "net": "net",
    "payout_id": ["automatic_payout_id", {"column": ["payout_id", "source_id"], "for": "payout"}],
    "description": "description",
    "booked_on": ["created_utc", "created", "effective_at_utc", "effective_at"],
    "kind": {"column": "reporting_category", "map": [
        ["charge", "payment"], ["refund", "refund"], ["partial_capture_reversal", "payment"],
        ["dispute", "return"], ["dispute_reversal", "return"], ["charge_failure", "return"],
        ["refund_failure", "refund_return"],
        ["fee", "fee"], ["network_cost", "fee"], ["tax", "fee"],
        ["payout", "payout"], ["payout_reversal", "payout"],
        ["payout%", "other"], ["other_adjustment", "other"], ["topup%", "other"], ["transfer%", "other"],
        ["%reserved_funds", "other"], ["platform_earning%", "other"], ["connect_collection_transfer", "other"],
        ["issuing%", "other"], ["financing%", "other"], ["advance%", "other"], ["anticipation_repayment", "other"],
        ["climate%", "other"], ["contribution", "other"], ["currency_conversion", "other"],
        ["stripe_balance_payment%", "other"], ["unreconciled_customer_funds", "other"]]}}'),

-- The settlement details report. The bank's statement shows the TX code of a batch's payout.
('adyen', '{
    "item_id": "Merchant Reference",
    "partner_reference": "Psp Reference",
    "amount": {"credit": "Gross Credit (GC)", "debit": "Gross Debit (GC)"},
    "currency": ["Gross Currency", "Net Currency"],
    "fee": {"sum": ["Commission (NC)", "Markup (NC)", "Scheme Fees (NC)", "Interchange (NC)"]},
    "net": {"credit": "Net Credit (NC)", "debit": "Net Debit (NC)"},
    "net_currency": "Net Currency",
    "payout_id": {"for": "payout", "column": [
        {"column": "Modification Reference", "pattern": "TX[0-9A-Z]+XT"}, "Batch Number"]},
    "payout_group": {"join": ["Batch Number", ["Merchant Account", {"value": ""}], ["Net Currency", {"value": ""}]]},
    "description": {"column": "Modification Reference", "for": ["fee", "payout", "other"]},
    "booked_on": ["Creation Date", "Booking Date"],
    "kind": {"column": "Type", "map": [
        ["Settled", "payment"], ["Refunded", "refund"],
        ["SettledReversed", "return"], ["Settled%", "payment"],
        ["RefundedReversed", "refund_return"], ["RefundFailed", "refund_return"],
        ["RefundNotCleared", "refund_return"], ["Refunded%", "refund"],
        ["Chargeback%", "return"], ["SecondChargeback%", "return"], ["CaptureFailed", "return"],
        ["Fee", "fee"], ["AuthorisationSchemeFee", "fee"], ["MiscCosts", "fee"], ["PaymentCost", "fee"],
        ["SettleCost", "fee"], ["InvoiceDeduction", "fee"], ["AdvancementCommission%", "fee"],
        ["MerchantPayout", "payout"],
        ["MerchantPayin%", "other"], ["InternalCompanyPayout", "other"], ["AcquirerPayout", "other"],
        ["BankInstructionReturned", "other"], ["PaidOut%", "other"], ["EpaPaid", "other"],
        ["Balancetransfer", "other"], ["XASTransfer", "other"], ["DepositCorrection", "other"],
        ["ReserveAdjustment", "other"], ["AdjustmentExternally%", "other"], ["SuspendInstallment", "other"],
        ["MatchedStatement", "other"], ["ManualCorrected", "other"]]}}'),

-- The activity download and the monthly statement, in English. A debit with no invoice is money that we sent.
('paypal', '{
    "item_id": ["Invoice Number", "Invoice ID", "Custom Number"],
    "partner_reference": [{"column": "Reference Txn ID", "for": "return"}, "Transaction ID"],
    "amount": "Gross",
    "currency": "Currency",
    "fee": {"column": "Fee", "negate": true, "map": [["...", ""]],
            "for": ["payment", "refund", "return", "fee", "payout"]},
    "net": {"column": "Net", "map": [["...", ""]]},
    "payout_id": {"column": ["Bank Reference ID", "Transaction ID"], "for": "payout"},
    "description": ["Subject", "Item Title"],
    "booked_on": {"join": ["Date", ["Time", {"value": ""}]]},
    "kind": [
        {"column": "Balance Impact", "map": [["Memo", "other"]]},
        {"column": "Status", "map": [["Pending", "other"], ["Denied", "other"], ["Failed", "other"]]},
        {"join": [["Type", "Description"], ["Invoice Number", "Invoice ID", "Custom Number"]], "with": "|", "map": [
            ["%Funding%|%", "other"], ["%Hold%|%", "other"], ["%Payment|%", "payment"]]},
        {"column": ["Type", "Description"], "map": [
            ["Fee Re%", "fee"], ["%Fee", "fee"], ["%Hold%", "other"], ["%Release", "other"],
            ["%Currency Conversion%", "other"], ["%Card Withdrawal%", "other"], ["Reversal of ACH Withdrawal%", "payout"],
            ["General Withdrawal%", "payout"], ["User Initiated Withdrawal", "payout"], ["Auto-sweep", "payout"],
            ["Withdraw Funds to%Bank Account", "payout"], ["%Withdrawal%", "other"], ["%Deposit%", "other"],
            ["%Authori_ation%", "other"], ["Order", "other"], ["%Funding%", "other"], ["Add Funds%", "other"],
            ["Charge From %Card", "other"], ["%Debit Card Transaction", "other"], ["Credit to Credit Card", "other"],
            ["%Bonus", "other"], ["%Redemption", "other"], ["General Account Correction", "other"],
            ["Tax collected by partner", "other"], ["Funds Payable", "other"], ["Funds Receivable", "other"],
            ["%Disbursement%", "other"], ["Shopping Cart Item", "other"],
            ["Payment Refund", "refund"], ["Refund", "refund"],
            ["Payment Reversal", "return"], ["%Chargeback%", "return"], ["Mass Pay%Reversal", "return"],
            ["Mass Pay%Refund", "return"], ["Instant Payment Review%reversal", "return"],
            ["%Payment", "payment_or_other"], ["%Payment Received", "payment_or_other"],
            ["%Payment Sent", "payment_or_other"]]}]}'),

-- The settlement report. The transaction detail report has the same codes, and a status beside them.
('paypal_stl', '{
    "only": {"column": 1, "equals": "SB"},
    "item_id": ["Invoice ID", "Custom Field"],
    "partner_reference": [{"column": "PayPal Reference ID", "for": "return"}, "Transaction ID"],
    "amount": {"column": "Gross Transaction Amount", "flag": "Transaction Debit or Credit",
               "credit": "CR", "debit": "DR"},
    "implied_decimals": 2,
    "currency": "Gross Transaction Currency",
    "fee": {"column": "Fee Amount", "flag": "Fee Debit or Credit", "credit": "CR", "debit": "DR"},
    "net_currency": "Fee Currency",
    "payout_id": {"column": ["Bank Reference ID", "Transaction ID"], "for": "payout"},
    "description": "Transaction Subject",
    "booked_on": ["Transaction Completion Date", "Transaction Initiation Date"],
    "totals": [{"column": 1, "equals": "SF", "currency": 2, "credits": 3, "debits": 4, "count": 18},
               {"column": 1, "equals": "SC", "count": 2}],
    "trailer": {"column": 1, "equals": "FF", "after": "FH"},
    "kind": [
        {"column": "Transactional Status", "map": [["P", "other"], ["D", "other"]]},
        {"column": "Transaction Event Code", "map": [
            ["T00__", "payment_or_other"], ["T1107", "refund"],
            ["T1100", "return"], ["T1106", "return"], ["T1114", "return"], ["T1115", "return"],
            ["T1116", "return"], ["T1118", "return"], ["T1119", "return"], ["T1201", "return"],
            ["T1202", "return"], ["T1205", "return"], ["T1207", "return"], ["T1208", "return"],
            ["T01__", "fee"], ["T1108", "fee"], ["T1109", "fee"], ["T04__", "payout"], ["T1101", "payout"],
            ["T0___", "other"], ["T1___", "other"], ["T2___", "other"], ["T30__", "other"],
            ["T50__", "other"], ["T9___", "other"]]}]}');
COMMENT ON VIEW batchrecon.ledger_presets IS 'The descriptions that "preset" in a ledger format can name.';

