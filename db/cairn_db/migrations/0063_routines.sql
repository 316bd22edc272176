-- From here on, a migration holds tables alone. Functions, views, triggers, policies and grants are in ../routines.

-- One row: a digest of the release's migrations and routines.
CREATE TABLE schema_version (digest text PRIMARY KEY);
INSERT INTO schema_version VALUES ('');

-- Steps now commit with their migration, so none is left for later.
DROP TABLE migration_steps;

-- Terms that name no analyzer are made again by the next `migrate`.
ALTER TABLE revisions ALTER analyzer SET DEFAULT coalesce(nullif(current_setting('cairn.analyzer', true), '')::smallint, 0);

-- A model's pooling was stored after its name.
UPDATE models SET spec = spec || jsonb_build_object(
  'name', regexp_replace(spec ->> 'name', ' \(pooling: \S+\)$', ''),
  'pooling', coalesce(substring(spec ->> 'name' FROM ' \(pooling: (\S+)\)$'), 'mean')
) WHERE NOT spec ? 'pooling';
