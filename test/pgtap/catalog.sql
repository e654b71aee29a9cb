-- Rules that hold for every object of the extension.
BEGIN;
SELECT no_plan();

-- Less those that come with another, such as a table's row type.
CREATE TEMP VIEW members AS
SELECT classid, objid, pg_describe_object(classid, objid, 0) AS name,
       obj_description(objid, classid::regclass::name) AS comment
  FROM pg_depend d
 WHERE deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'batchrecon')
   AND NOT EXISTS (SELECT FROM pg_depend i WHERE (i.classid, i.objid, i.deptype) = (d.classid, d.objid, 'i'));

CREATE TEMP VIEW stored AS
SELECT c.oid::regclass AS name, relkind, relpersistence, relreplident,
       c.oid = ANY (extconfig) AS dumped,
       coalesce(obj_description(c.oid, 'pg_class') LIKE 'Not dumped:%', false) AS left_out
  FROM pg_class c, pg_extension
 WHERE extname = 'batchrecon' AND relnamespace = extnamespace AND relkind IN ('r', 'p', 'm', 'S');

SELECT isnt_empty('SELECT name FROM members', 'the members are found');
SELECT is_empty('SELECT name FROM members WHERE comment IS NULL', 'every object has a COMMENT');

SELECT is_empty('SELECT name FROM stored WHERE dumped = left_out',
                'every table and sequence is either registered for dump or says that it is not');
SELECT is_empty($$SELECT name FROM stored WHERE relpersistence <> 'p'$$, 'everything survives a crash');
SELECT is_empty($$
    SELECT name FROM stored
     WHERE relkind = 'r' AND relpersistence = 'p' AND relreplident <> 'f'
       AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = name AND indisprimary)
$$, 'every table has a replica identity');
SELECT is_empty($$SELECT conname FROM pg_constraint WHERE contype = 'f' AND connamespace = 'batchrecon'::regnamespace$$,
                'no foreign key depends on the order of a restore');

-- An internal function that no level may call is reached only through one that has set the search_path.
SELECT is_empty($$
    SELECT p.oid::regprocedure FROM pg_proc p JOIN pg_language l ON l.oid = prolang
     WHERE pronamespace = 'batchrecon'::regnamespace
       AND (prosecdef OR (lanname <> 'c' AND prosqlbody IS NULL))
       AND (prosecdef OR prorettype = 'trigger'::regtype OR obj_description(p.oid, 'pg_proc') NOT LIKE 'Internal%'
            OR 'ROUTINE ' || p.oid::regprocedure IN (SELECT object FROM batchrecon.access_levels))
       AND 'search_path=pg_catalog, pg_temp' <> ALL (coalesce(proconfig, '{}'))
$$, 'no routine finds names through the caller''s search_path');

SELECT ok(superuser AND NOT trusted, 'only a superuser can install it')
  FROM pg_available_extension_versions WHERE name = 'batchrecon' AND installed;

SELECT * FROM finish();
ROLLBACK;
