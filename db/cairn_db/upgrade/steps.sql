-- name: unfinished
SELECT migration, number, position FROM migration_steps WHERE done_at IS NULL ORDER BY migration, number;

-- name: keys_left
SELECT min({column}) AS first, max({column}) AS last FROM {table} WHERE {column} > coalesce(%(done_to)s::bigint, 0);

-- name: run_deferred_triggers
-- PostgreSQL refuses to alter or index a table whose triggers have yet to run.
SET CONSTRAINTS ALL IMMEDIATE;
SET CONSTRAINTS ALL DEFERRED;
