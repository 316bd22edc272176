-- A principal has one open flag on a revision. Where there are several, the first takes the others' reasons.

CREATE TABLE merged_flags AS
SELECT (array_agg(id ORDER BY created_at, id))[1] AS kept, array_agg(id) AS ids, memory_id,
       left(string_agg(reason, E'\n\n' ORDER BY created_at, id), 10000) AS reason,
       CASE WHEN bool_or(kind = 'reader') THEN 'reader' ELSE 'anchor' END AS kind
FROM flags WHERE NOT is_resolved GROUP BY scope_id, memory_id, revision, flagged_by ->> 'name' HAVING count(*) > 1;

UPDATE flags f SET is_resolved = true FROM merged_flags g, unnest(g.ids) one (id) WHERE f.id = one.id AND f.id <> g.kept;
UPDATE flags f SET reason = g.reason, kind = g.kind FROM merged_flags g WHERE f.id = g.kept;
UPDATE links SET flag_id = g.kept FROM merged_flags g, unnest(g.ids) one (id) WHERE flag_id = one.id;
UPDATE memories m SET flags = (
  SELECT jsonb_object_agg(revision, kinds) FROM (
    SELECT revision, jsonb_agg(jsonb_build_object('kind', kind, 'count', count) ORDER BY kind) kinds FROM (
      SELECT revision, kind, count(*) FROM flags
      WHERE scope_id = m.scope_id AND memory_id = m.id AND NOT is_resolved GROUP BY revision, kind
    ) by_kind GROUP BY revision
  ) by_revision
) WHERE id IN (SELECT memory_id FROM merged_flags);
DROP TABLE merged_flags;

CREATE UNIQUE INDEX flags_one_open ON flags (scope_id, memory_id, revision, (flagged_by ->> 'name')) WHERE NOT is_resolved;
