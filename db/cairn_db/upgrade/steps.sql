-- name: is_index_valid
SELECT indisvalid FROM pg_index WHERE indexrelid = to_regclass(%(name)s);

-- name: position
SELECT position FROM migration_steps WHERE migration = %(migration)s AND number = %(number)s;

-- name: next_batch
SELECT t.{column}::text AS value FROM {table} t WHERE t.{column} {test} ORDER BY t.{column} LIMIT %(rows)s;

-- name: advance
UPDATE migration_steps SET position = %(position)s WHERE migration = %(migration)s AND number = %(number)s;

-- name: admit
-- What every service needs in order to start and to open a transaction.
GRANT USAGE ON SCHEMA cairn TO {role};
GRANT SELECT ON migrations, migration_steps TO {role};
GRANT EXECUTE ON FUNCTION enter, utc TO {role};
DROP POLICY IF EXISTS {role} ON migration_steps;
CREATE POLICY {role} ON migration_steps FOR SELECT TO {role} USING (true);

-- name: closed_vector_schema
SELECT nspname FROM pg_extension JOIN pg_namespace n ON n.oid = extnamespace
WHERE extname = 'vector' AND NOT has_schema_privilege(%(role)s::name, n.oid, 'USAGE');

-- name: finish
UPDATE migration_steps SET done_at = now() WHERE migration = %(migration)s AND number = %(number)s;
