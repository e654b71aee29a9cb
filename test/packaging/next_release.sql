-- A made-up release, with one change of each usual kind. It is never installed outside the tests.
ALTER TABLE batchrecon.partners ADD COLUMN region text NOT NULL DEFAULT 'eu';
CREATE INDEX partners_region ON batchrecon.partners (region);

CREATE TABLE batchrecon.regions (name text PRIMARY KEY);
SELECT pg_catalog.pg_extension_config_dump('batchrecon.regions', '');
COMMENT ON TABLE batchrecon.regions IS 'New in this release.';
GRANT SELECT ON batchrecon.regions TO PUBLIC;

CREATE FUNCTION batchrecon.region_code(name text) RETURNS text LANGUAGE sql AS 'SELECT upper(name)';
REVOKE ALL ON FUNCTION batchrecon.region_code FROM PUBLIC;
