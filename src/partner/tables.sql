CREATE TABLE batchrecon.partners (
    name            text COLLATE "C" PRIMARY KEY
                    CONSTRAINT name_is_1_to_255_bytes CHECK (octet_length(name) BETWEEN 1 AND 255),
    owner           text NOT NULL CONSTRAINT owner_is_a_name CHECK (owner ~ E'\\S'),
    max_attempts    integer NOT NULL DEFAULT 5
                    CONSTRAINT max_attempts_is_1_to_1000 CHECK (max_attempts BETWEEN 1 AND 1000),
    backoff         interval NOT NULL DEFAULT '30 seconds'
                    CONSTRAINT backoff_is_not_negative CHECK (backoff >= '0'),
    max_backoff     interval NOT NULL DEFAULT '1 hour'
                    CONSTRAINT max_backoff_is_not_negative CHECK (max_backoff >= '0'),
    lease           interval NOT NULL DEFAULT '5 minutes'
                    CONSTRAINT lease_is_positive CHECK (lease > '0'),
    dedupe_window   interval CONSTRAINT dedupe_window_is_not_negative CHECK (dedupe_window >= '0'),
    stale_after     interval NOT NULL DEFAULT '24 hours'
                    CONSTRAINT stale_after_is_0_to_100_years CHECK (stale_after BETWEEN '0' AND '100 years'),
    paused          boolean NOT NULL DEFAULT false,
    max_id_length   integer NOT NULL DEFAULT 255
                    CONSTRAINT max_id_length_is_1_to_255 CHECK (max_id_length BETWEEN 1 AND 255),
    one_per_order   boolean NOT NULL DEFAULT false,
    outcomes        jsonb NOT NULL DEFAULT '{}',
    response_format jsonb,
    ledger_format   jsonb,
    settlement_days integer NOT NULL DEFAULT 0
                    CONSTRAINT settlement_days_is_0_to_366 CHECK (settlement_days BETWEEN 0 AND 366),
    timezone        text NOT NULL DEFAULT 'UTC',
    reconcile_from  date CONSTRAINT reconcile_from_is_a_day CHECK (isfinite(reconcile_from)),
    holidays        date[] NOT NULL DEFAULT '{}'
                    CONSTRAINT holidays_are_days CHECK (
                        array_position(holidays, NULL) IS NULL AND NOT holidays && '{-infinity, infinity}'),
    pays_into       text COLLATE "C",
    payout_days     integer NOT NULL DEFAULT 3
                    CONSTRAINT payout_days_is_0_to_366 CHECK (payout_days BETWEEN 0 AND 366),
    notify          boolean NOT NULL DEFAULT false
);
SELECT pg_catalog.pg_extension_config_dump('batchrecon.partners', '');
COMMENT ON TABLE batchrecon.partners IS 'Who is paid through, and on what terms. Written by set_partner().';

CREATE TABLE batchrecon.partner_changes (
    changed_at timestamptz NOT NULL,
    changed_by text NOT NULL,
    partner    text COLLATE "C" NOT NULL,
    setting    text COLLATE "C" NOT NULL,
    old_value  jsonb,
    new_value  jsonb
);
ALTER TABLE batchrecon.partner_changes REPLICA IDENTITY FULL;
SELECT pg_catalog.pg_extension_config_dump('batchrecon.partner_changes', '');
COMMENT ON TABLE batchrecon.partner_changes IS 'Each setting that set_partner() changed: who, when, from what and to what.';

