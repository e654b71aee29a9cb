CREATE TABLE batchrecon.responses (
    batch_id     uuid NOT NULL,
    received_at  timestamptz NOT NULL,
    http_status  integer,
    headers      jsonb,
    body         bytea,
    body_crc     integer NOT NULL DEFAULT 0,
    settings_crc integer,
    is_first     boolean
);
CREATE INDEX responses_batch ON batchrecon.responses (batch_id, body_crc);
ALTER TABLE batchrecon.responses REPLICA IDENTITY FULL;

-- With lz4, a body takes less time to write than without compression. With pglz it takes more.
DO $$
BEGIN
    ALTER TABLE batchrecon.responses ALTER body SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN
    ALTER TABLE batchrecon.responses ALTER body SET STORAGE EXTERNAL;
END $$;

SELECT pg_catalog.pg_extension_config_dump('batchrecon.responses', '');
COMMENT ON TABLE batchrecon.responses IS 'Every distinct answer to a batch, as it came.';
COMMENT ON COLUMN batchrecon.responses.body_crc IS 'CRC-32C, by which a repeat is found; 0 in rows of 0.1.0.';
COMMENT ON COLUMN batchrecon.responses.settings_crc IS 'Of the outcomes and response_format that it was last read under.';
COMMENT ON COLUMN batchrecon.responses.is_first IS 'The batch''s first report, within the lease: its HTTP status counts.';
