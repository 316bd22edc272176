-- Skills, tasks, tables and secrets are kinds of memory.

ALTER TABLE revisions
  DROP CONSTRAINT revisions_kind_check,
  -- The rows so far passed a narrower check, so they need no scan.
  ADD CONSTRAINT revisions_kind_check CHECK (kind IN (
    'fact', 'decision', 'convention', 'lesson', 'context', 'skill', 'task', 'table', 'secret'
  )) NOT VALID,
  ADD spec jsonb CHECK (jsonb_typeof(spec) = 'object');  -- null for none

ALTER TABLE memories ADD enabled_revision int;  -- of a personal memory: the one that its owner has let act

CREATE UNIQUE INDEX memories_by_name ON memories (scope_id, kind, lower(title))
  WHERE kind IN ('skill', 'table', 'secret') AND status = 'active';
