-- guard.c explains how these two tables tell that a dump was restored.
CREATE TABLE batchrecon.data_version (
    version text NOT NULL,
    token   uuid NOT NULL
);
ALTER TABLE batchrecon.data_version REPLICA IDENTITY FULL;
SELECT pg_catalog.pg_extension_config_dump('batchrecon.data_version', '');
COMMENT ON TABLE batchrecon.data_version IS 'The release whose form the data has. Empty until the first partner is set.';

CREATE TABLE batchrecon.servers (
    number            bigint NOT NULL,
    seen_at           timestamptz NOT NULL,
    system_identifier bigint NOT NULL,
    timeline          bigint NOT NULL,
    standbys          text[],
    base_backup       text,
    conninfo_hash     integer NOT NULL,
    token             uuid,
    doubt             text
);
ALTER TABLE batchrecon.servers REPLICA IDENTITY FULL;
COMMENT ON TABLE batchrecon.servers IS 'Not dumped: each server on which this data was written, in the order of number.';
COMMENT ON COLUMN batchrecon.servers.standbys IS 'The standbys that its commits waited for.';
COMMENT ON COLUMN batchrecon.servers.base_backup IS 'The backup that it was started from, without a new timeline.';
COMMENT ON COLUMN batchrecon.servers.conninfo_hash IS 'Tells the primary_conninfo that it kept from its time as a standby.';
COMMENT ON COLUMN batchrecon.servers.token IS 'What it wrote into data_version with this row, if anything.';
COMMENT ON COLUMN batchrecon.servers.doubt IS 'Why it may have lost claims. NULL once an operator has dealt with that.';

