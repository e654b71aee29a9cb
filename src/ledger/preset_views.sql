CREATE VIEW batchrecon.ledger_presets (name, format) AS VALUES
('csv', '{}'::jsonb),

('camt053', '{
    "syntax": "camt053",
    "item_id": "EndToEndId",
    "partner_reference": ["AcctSvcrRef", "TxAcctSvcrRef"]}'),

-- The itemized balance and payout reconciliation reports.
('stripe', '{
    "item_id": ["payment_metadata[item_id]", "payment_metadata[idempotency_key]"],
    "partner_reference": ["payment_intent_id", "source_id", "balance_transaction_id"],
    "amount": "gross",
    "currency": "currency",
    "booked_on": ["created_utc", "created"],
    "kind": {"column": "reporting_category", "map": [
        ["charge", "payment"],
        ["refund", "refund"], ["partial_capture_reversal", "refund"],
        ["dispute", "return"], ["dispute_reversal", "return"],
        ["charge_failure", "return"], ["refund_failure", "return"],
        ["fee", "other"], ["network_cost", "other"], ["tax", "other"], ["other_adjustment", "other"],
        ["payout%", "other"], ["topup%", "other"], ["transfer%", "other"], ["%reserved_funds", "other"],
        ["platform_earning%", "other"], ["connect_collection_transfer", "other"], ["issuing%", "other"],
        ["financing%", "other"], ["advance%", "other"], ["anticipation_repayment", "other"],
        ["climate%", "other"], ["contribution", "other"], ["currency_conversion", "other"],
        ["unreconciled_customer_funds", "other"]]}}'),

-- The settlement details report.
('adyen', '{
    "item_id": "Merchant Reference",
    "partner_reference": "Psp Reference",
    "amount": {"credit": "Gross Credit (GC)", "debit": "Gross Debit (GC)"},
    "currency": ["Gross Currency", "Net Currency"],
    "booked_on": ["Creation Date", "Booking Date"],
    "kind": {"column": "Type", "map": [
        ["Settled", "payment"], ["SettledExternally%", "payment"], ["SettledBulk", "payment"],
        ["Refunded", "refund"], ["RefundedExternally%", "refund"], ["RefundedBulk", "refund"],
        ["Chargeback%", "return"], ["SecondChargeback", "return"], ["SettledReversed", "return"],
        ["CaptureFailed", "return"], ["RefundedReversed", "return"], ["RefundFailed", "return"],
        ["RefundNotCleared", "return"],
        ["Fee", "other"], ["AuthorisationSchemeFee", "other"], ["MiscCosts", "other"],
        ["PaymentCost", "other"], ["SettleCost", "other"], ["InvoiceDeduction", "other"],
        ["MerchantPayout", "other"], ["MerchantPayin%", "other"], ["InternalCompanyPayout", "other"],
        ["BankInstructionReturned", "other"], ["PaidOut%", "other"], ["EpaPaid", "other"],
        ["Balancetransfer", "other"], ["DepositCorrection", "other"], ["ReserveAdjustment", "other"],
        ["MatchedStatement", "other"], ["ManualCorrected", "other"]]}}'),

-- The activity download and the monthly statement, in English.
('paypal', '{
    "item_id": ["Invoice Number", "Invoice ID", "Custom Number"],
    "partner_reference": "Transaction ID",
    "amount": "Gross",
    "currency": "Currency",
    "booked_on": "Date",
    "kind": [
        {"column": "Balance Impact", "map": [["Memo", "other"]]},
        {"column": "Status", "map": [["Pending", "other"], ["Denied", "other"], ["Failed", "other"]]},
        {"column": ["Type", "Description"], "map": [
            ["Fee Re%", "other"], ["%Fee", "other"], ["%Hold%", "other"], ["%Release", "other"],
            ["%Currency Conversion%", "other"], ["%Withdrawal%", "other"], ["%Deposit%", "other"],
            ["%Authori_ation%", "other"], ["Order", "other"], ["Auto-sweep", "other"],
            ["%Funding%", "other"], ["%Bonus", "other"], ["General Account Correction", "other"],
            ["Payment Refund", "refund"], ["Refund", "refund"],
            ["Payment Reversal", "return"], ["%Chargeback%", "return"], ["Mass Pay%Reversal", "return"],
            ["Mass Pay%Refund", "return"], ["Instant Payment Review%reversal", "return"],
            ["%Payment", "payment"], ["%Payment Received", "payment"], ["%Payment Sent", "payment"]]}]}'),

-- The settlement report. The transaction detail report has the same codes, and a status beside them.
('paypal_stl', '{
    "only": {"column": 1, "equals": "SB"},
    "item_id": ["Invoice ID", "Custom Field"],
    "partner_reference": "Transaction ID",
    "amount": {"column": "Gross Transaction Amount", "flag": "Transaction Debit or Credit",
               "credit": "CR", "debit": "DR"},
    "implied_decimals": 2,
    "currency": "Gross Transaction Currency",
    "booked_on": ["Transaction Completion Date", "Transaction Initiation Date"],
    "kind": [
        {"column": "Transactional Status", "map": [["P", "other"], ["D", "other"]]},
        {"column": "Transaction Event Code", "map": [
            ["T00__", "payment"], ["T1107", "refund"],
            ["T1100", "return"], ["T1106", "return"], ["T1114", "return"], ["T1115", "return"],
            ["T1116", "return"], ["T1118", "return"], ["T1119", "return"], ["T1201", "return"],
            ["T1202", "return"], ["T1205", "return"], ["T1207", "return"], ["T1208", "return"],
            ["T0___", "other"], ["T1___", "other"], ["T20__", "other"], ["T21__", "other"],
            ["T22__", "other"], ["T30__", "other"], ["T97__", "other"], ["T98__", "other"],
            ["T9900", "other"]]}]}');
COMMENT ON VIEW batchrecon.ledger_presets IS 'The descriptions that "preset" in a ledger format can name.';

