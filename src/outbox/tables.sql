CREATE TYPE batchrecon.item_result AS (
    item_id         text,
    outcome         text,
    status          text,
    reason          text,
    next_attempt_at timestamptz
);
COMMENT ON TYPE batchrecon.item_result IS 'What an answer said of an item, and where that leaves it.';

CREATE TABLE batchrecon.assignments (
    partner text COLLATE "C",
    item_id text COLLATE "C",
    owner   text NOT NULL,
    note    text,
    due     timestamptz,
    PRIMARY KEY (partner, item_id)
);
SELECT pg_catalog.pg_extension_config_dump('batchrecon.assignments', '');
COMMENT ON TABLE batchrecon.assignments IS 'Items that belong to someone other than their partner''s owner.';

