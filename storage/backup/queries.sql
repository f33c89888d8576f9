-- name: is_set_up
SELECT to_regclass('toedac.events') IS NOT NULL;

-- name: pgvector_schema
SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'vector';

-- name: contents
SELECT (SELECT max(number) FROM toedac.migrations), (SELECT count(*) FROM toedac.events);

-- name: hold_events
LOCK toedac.events IN ACCESS EXCLUSIVE MODE;

-- name: count_events
SELECT count(*) FROM toedac.events;

-- name: foreign_dependents
-- Users' own views and tables, which dropping the schema would take along or cut columns from.
SELECT DISTINCT theirs.oid::regclass::text
FROM pg_depend d
JOIN pg_class ours ON d.refclassid = 'pg_class'::regclass AND ours.oid = d.refobjid
JOIN pg_namespace home ON home.oid = ours.relnamespace
LEFT JOIN pg_rewrite r ON d.classid = 'pg_rewrite'::regclass AND r.oid = d.objid
LEFT JOIN pg_constraint c ON d.classid = 'pg_constraint'::regclass AND c.oid = d.objid
JOIN pg_class theirs ON theirs.oid = coalesce(r.ev_class, c.conrelid)
JOIN pg_namespace other ON other.oid = theirs.relnamespace
WHERE home.nspname = 'toedac' AND other.nspname <> 'toedac'
UNION
-- pgvector itself may live in the schema.
SELECT theirs.oid::regclass::text
FROM pg_attribute a
JOIN pg_type t ON t.oid = a.atttypid AND t.typnamespace = to_regnamespace('toedac')
JOIN pg_class theirs ON theirs.oid = a.attrelid AND theirs.relkind IN ('r', 'p', 'v', 'm')
WHERE theirs.relnamespace <> t.typnamespace
ORDER BY 1;

-- name: drop_schema
DROP SCHEMA IF EXISTS toedac CASCADE;

-- name: forget_settings
RESET ALL;

-- name: event_shapes
SELECT topic, max((convert_from(state, 'UTF8')::json ->> 'schema_version')::integer)
FROM toedac.events GROUP BY topic;

-- name: tables
SELECT schemaname, tablename FROM pg_tables WHERE schemaname = 'toedac';
