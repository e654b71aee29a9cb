CREATE VIEW batchrecon.response_presets (name, format, outcomes) AS VALUES

-- ISO 20022's statuses, and its reason codes for a duplicate, whose original may yet be paid.
('pain002', '{"syntax": "pain002"}'::jsonb, '{
    "ACSC": "accepted", "ACCC": "accepted",
    "RCVD": "submitted", "PDNG": "submitted", "PART": "submitted", "PATC": "submitted", "PRES": "submitted",
    "ACTC": "submitted", "ACCP": "submitted", "ACFC": "submitted", "ACIS": "submitted", "ACSP": "submitted",
    "ACWC": "submitted", "ACWP": "submitted", "ACPD": "submitted",
    "RJCT": "rejected", "CANC": "fix", "BLCK": "unknown",
    "AM05": "submitted", "DUPL": "submitted", "RF01": "submitted",
    "DU01": "submitted", "DU02": "submitted", "DU03": "submitted", "DU04": "submitted", "DU05": "submitted"}'::jsonb),

-- The body is a Refund, a PaymentIntent or an error. A PaymentIntent "requires_payment_method"
-- both before its first attempt and after a failed one. Stripe's decimals are not all ISO 4217's.
('stripe', $json${
    "one_item": true,
    "items": [
        {"items": "$ ? (@.status == \"requires_payment_method\" && @.last_payment_error.type() == \"object\")",
         "status": "\"payment_failed\""},
        {"items": "$ ? (exists(@.status) && !(@.object != \"payment_intent\" && @.object != \"refund\") && !(@.status == \"requires_payment_method\" && @.last_payment_error.type() == \"object\"))"},
        {"items": "$.error ? (@.type == \"card_error\")", "status": "\"payment_failed\"",
         "item_id": "$.payment_intent.metadata.item_id", "partner_reference": "$.payment_intent.id",
         "reason": ["$.decline_code", "$.code"]}],
    "item_id": "$.metadata.item_id",
    "reason": ["$.last_payment_error.decline_code", "$.last_payment_error.code", "$.failure_reason", "$.cancellation_reason"],
    "partner_reference": "$.id",
    "amount": "$.amount_received",
    "implied_decimals": {"other": 2,
        "BIF": 0, "CLP": 0, "DJF": 0, "GNF": 0, "JPY": 0, "KMF": 0, "KRW": 0, "MGA": 0, "PYG": 0, "RWF": 0,
        "VND": 0, "VUV": 0, "XAF": 0, "XOF": 0, "XPF": 0, "BHD": 3, "JOD": 3, "KWD": 3, "OMR": 3, "TND": 3},
    "problem_type": ["$.error.type ? (@ == \"idempotency_error\")", "$.error.code", "$.error.type"]}$json$, '{
    "succeeded": "accepted",
    "requires_payment_method": "submitted", "requires_confirmation": "submitted", "requires_action": "submitted",
    "requires_capture": "submitted", "processing": "submitted", "pending": "submitted",
    "payment_failed": "declined", "canceled": "declined", "failed": "fix",
    "idempotency_error": "unknown", "payment_intent_unexpected_state": "unknown", "api_error": "unknown",
    "424": "unknown"}');
COMMENT ON VIEW batchrecon.response_presets IS 'The response formats that {"preset": NAME} stands for, with their outcomes.';
