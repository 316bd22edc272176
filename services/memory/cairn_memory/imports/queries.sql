-- OFFSET 0 keeps a lookup by key from becoming a join over a whole scope.

-- name: of_memory
scope_id = m.scope_id AND memory_id = m.id

-- name: ending
-- Where a maintainer approved a request, the ending is that of whoever asked.
SELECT json_build_object(
  'reason', m.status_reason, 'ended_by', m.ended_by, 'superseded_by', m.superseded_by,
  'via', actor ->> 'via', 'is_by_author', EXISTS (
    SELECT FROM revisions
    WHERE $of_memory AND (author, via, client) = (actor ->> 'name', actor ->> 'via', actor ->> 'client')
  )
) FROM (
  SELECT coalesce((
    SELECT requested_by FROM reviews
    WHERE $of_memory AND action IN ('retire', 'supersede') AND state = 'approved' AND decided_at > coalesce(
      (SELECT max(at) FROM events WHERE $of_memory AND type = 'restored'), '-infinity'
    ) LIMIT 1
  ), e.actor) AS actor
  FROM events e WHERE $of_memory AND type = m.status ORDER BY seq DESC LIMIT 1
) ended

-- name: undone_ending
SELECT json_build_object('reason', ended.state ->> 'status_reason')
FROM (
  SELECT seq, actor FROM events WHERE $of_memory AND type = 'restored' AND at > r.created_at ORDER BY seq DESC LIMIT 1
) back, LATERAL (
  SELECT state, at FROM events WHERE $of_memory AND type IN ('retired', 'superseded') AND seq < back.seq
  ORDER BY seq DESC LIMIT 1
) ended
WHERE back.actor ->> 'via' = 'browser' AND NOT EXISTS (
  SELECT FROM reviews v
  WHERE $of_memory AND action = 'restore' AND state = 'approved' AND decided_at > ended.at
    AND EXISTS (SELECT FROM batch_items WHERE review_id = v.id OFFSET 0)
)

-- name: page
page AS (
  SELECT * FROM (
    SELECT *, sum(octet_length(entry::text)) OVER (ORDER BY id) - octet_length(entry::text) AS before FROM entries
  ) sized WHERE before < %(max_bytes)s
)

-- name: next_cursor
CASE WHEN count(*) = %(limit)s OR count(*) < (SELECT count(*) FROM entries)
     THEN max(id::text COLLATE "C") END AS next_cursor

-- name: list_inventory
-- One JSON array of InventoryEntry, cut to the room, and the id to go on from.
WITH entries AS MATERIALIZED (
  SELECT m.id, json_strip_nulls(json_build_object(
    'id', m.id, 'latest_revision', m.latest_revision, 'status', m.status, 'title', r.title, 'kind', r.kind,
    'source', r.source, 'fingerprint', left(encode(r.fingerprint, 'hex'), 32), 'created_at', utc(m.created_at),
    'is_imported', (SELECT true FROM imported_memories WHERE $of_memory),
    'file_key', (SELECT file_key FROM imported_memories WHERE $of_memory),
    'position', (SELECT nullif(position, 0) FROM imported_memories WHERE $of_memory),
    'address', (SELECT nullif(address, '') FROM imported_memories WHERE $of_memory),
    'approved_revision', m.approved_revision, 'head_revision', nullif(m.head_revision, r.number),
    'is_latest_rejected', CASE WHEN m.head_revision < r.number OR m.status = 'rejected' THEN m.status = 'rejected' OR EXISTS (
      SELECT FROM reviews WHERE $of_memory AND (action, revision, state) = ('approve', r.number, 'rejected')
    ) END,
    'same_source_since', CASE WHEN r.number = 1 THEN 1 ELSE (
      SELECT coalesce(max(number), 0) + 1 FROM revisions WHERE $of_memory AND source <> r.source
    ) END,
    'served_source', CASE WHEN m.served_revision <> r.number THEN (
      SELECT nullif(source, r.source) FROM revisions WHERE $of_memory AND number = m.served_revision
    ) END,
    'review', (
      SELECT json_build_object('id', id, 'action', action, 'state', state, 'note', nullif(note, ''),
                               'successor_id', successor_id, 'by_import', nullif(by_import, false),
                               'batch_id', (SELECT batch_id FROM batch_items WHERE review_id = v.id))
      FROM (
        SELECT * FROM reviews WHERE $of_memory
        ORDER BY state = 'open' DESC, state = 'open' AND action <> 'approve' DESC, created_at DESC LIMIT 1
      ) v WHERE state IN ('open', 'rejected')
    ),
    'refers_to', (
      SELECT array_agg(other_id) FROM links WHERE memory_id = m.id AND revision = r.number AND type = 'refers_to'
    ),
    'ending', CASE WHEN m.status IN ('retired', 'superseded') THEN ($ending) END,
    'undone_ending', CASE WHEN m.status = 'active' THEN ($undone_ending) END
  )) AS entry
  FROM (
    SELECT * FROM memories WHERE scope_id = (SELECT scope_named(%(path)s)) AND id > %(after)s
    ORDER BY id LIMIT %(limit)s
  ) m, LATERAL (SELECT * FROM revisions WHERE $of_memory AND number = m.latest_revision OFFSET 0) r
), $page
SELECT coalesce(json_agg(entry ORDER BY id), '[]') AS entries,
       $next_cursor,
       (SELECT json_agg(newest) FROM (
          SELECT repository, commit, committed_at_s FROM syncs WHERE scope_id = (SELECT scope_named(%(path)s))
          ORDER BY synced_at DESC LIMIT 200
        ) newest) AS syncs
FROM page;

-- name: list_libraries
SELECT m.scope FROM unnest(readable_scopes()) readable (id),
  LATERAL (SELECT * FROM imported_memories WHERE scope_id = readable.id LIMIT 1) i,
  LATERAL (SELECT scope FROM memories WHERE id = i.memory_id OFFSET 0) m;

-- name: labels
-- Sphinx's, in reStructuredText and in MyST, each with the heading below it.
SELECT json_object_agg(lower(left(label[1], 200)), left(coalesce(label[2], label[3], ''), 200)) FROM (
  SELECT regexp_matches(
    r.body, '^(?:\.\. _|\()([^:)\n]+)(?::|\)=)[ \t]*\n(?:\n*(?:#+ (.*)|(?:[^\w\s]{3,}\n)?(.*\w.*)\n[^\w\s]{3,}$$))?', 'gn'
  ) AS label LIMIT 1000
) found

-- name: list_library_parts
-- A decision that its own file calls rejected is still in the repository, unlike what else is retired.
WITH entries AS MATERIALIZED (
  SELECT m.id, json_strip_nulls(json_build_object(
    'id', m.id, 'revision', r.number, 'source', r.source, 'title', r.title, 'trust', m.trust, 'status', m.status,
    'position', i.position, 'address', i.address, 'created_at', utc(m.created_at),
    'labels', CASE WHEN %(with_labels)s THEN ($labels) END
  )) AS entry
  FROM (
    SELECT * FROM imported_memories WHERE scope_id = (SELECT scope_named(%(path)s)) AND memory_id > %(after)s
    ORDER BY memory_id
  ) i, LATERAL (SELECT * FROM memories WHERE id = i.memory_id OFFSET 0) m,
  LATERAL (SELECT * FROM revisions WHERE $of_memory AND number = m.served_revision OFFSET 0) r
  WHERE m.status NOT IN ('retired', 'rejected') OR starts_with(m.status_reason, 'Its file says: ')
  ORDER BY i.memory_id LIMIT %(limit)s
), $page
SELECT coalesce(json_agg(entry), '[]') AS parts, $next_cursor FROM page;

-- name: asked_revision
LATERAL (SELECT * FROM memories WHERE id = asked.id OFFSET 0) m,
LATERAL (SELECT * FROM revisions WHERE $of_memory AND number = asked.number OFFSET 0) r

-- name: get_revisions
-- The memory is null past the room. octet_length reads no stored body, so only those that fit are fetched.
SELECT place, CASE WHEN before < %(max_bytes)s THEN (
  SELECT shown_whole(m, r, now()) || jsonb_build_object('status_reason', m.status_reason) FROM $asked_revision
) END AS memory
FROM (
  SELECT asked.*, sum(size) OVER (ORDER BY place) - size AS before
  FROM unnest(%(ids)s::uuid[], %(numbers)s::int[]) WITH ORDINALITY asked (id, number, place), $asked_revision,
       LATERAL (SELECT revision_bytes(r) + octet_length(m.status_reason) AS size) s
) asked ORDER BY place;

-- name: mark_imported
INSERT INTO imported_memories (scope_id, memory_id)
SELECT scope_id, m.id FROM unnest(%(ids)s::uuid[]) asked (id),
     LATERAL (SELECT scope_id, id FROM memories WHERE id = asked.id OFFSET 0) m
WHERE scope_id = %(scope_id)s ON CONFLICT DO NOTHING;

-- name: memory_of_file
SELECT memory_id FROM imported_memories WHERE scope_id = %(scope_id)s AND file_key = %(file_key)s;

-- name: mark_file
INSERT INTO imported_memories (scope_id, memory_id, file_key)
VALUES (%(scope_id)s, %(memory_id)s, nullif(%(file_key)s, '')) ON CONFLICT DO NOTHING;

-- name: record_sync
INSERT INTO syncs AS s (scope_id, repository, commit, committed_at_s)
VALUES (%(scope_id)s, %(repository)s, %(commit)s, %(committed_at_s)s)
ON CONFLICT (scope_id, md5(repository)) DO UPDATE
SET commit = excluded.commit, committed_at_s = excluded.committed_at_s, synced_at = clock_timestamp()
WHERE s.commit = %(follows)s OR s.committed_at_s <= excluded.committed_at_s;

-- name: place
UPDATE imported_memories SET position = asked.position, address = asked.address
FROM unnest(%(ids)s::uuid[], %(positions)s::int[], %(addresses)s::text[]) asked (id, position, address)
WHERE scope_id = %(scope_id)s AND memory_id = asked.id;
