# Makes the install script's statements pass over what 0.1.0 has, or replace it.
s/^CREATE (TABLE|SEQUENCE|INDEX|UNIQUE INDEX) /CREATE \1 IF NOT EXISTS /
s/^CREATE (FUNCTION|PROCEDURE|VIEW|TRIGGER) /CREATE OR REPLACE \1 /

# CREATE TYPE has neither form.
/^CREATE TYPE batchrecon\.(item_result|payment|send|total) /,/^\);/d

# It has this type already, and a view now stands in the way of saying so again.
/^ALTER TABLE batchrecon\.run_totals ALTER partner TYPE /d
