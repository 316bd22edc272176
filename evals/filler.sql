-- name: prepare
SET LOCAL session_replication_role = replica;  -- no triggers
SET LOCAL enable_seqscan = on;
SET LOCAL work_mem = '512MB';
CREATE TEMP TABLE filler (
  id uuid, title text, body text, kind text, fingerprint bytea, terms bigint[], term_counts smallint[], length int,
  vector1 halfvec, vector2 halfvec, vector3 halfvec, sections text[], texts text[], passage_terms bigint[], places bytea[],
  tags text[], is_approved boolean
) ON COMMIT DROP;

-- name: target
SELECT scope_id, documents, (SELECT id FROM models WHERE is_active) FROM scope_counters
WHERE scope_id = (SELECT scope_named(%(scope)s));

-- name: memories
INSERT INTO memories (id, scope_id, scope, latest_revision, head_revision, served_revision, kind, title, tags, trust,
                      approved_revision, approvals, author, fingerprint)
SELECT id, %(scope_id)s, %(scope)s, 1, 1, 1, kind, title, tags,
       CASE WHEN is_approved THEN 'approved' ELSE 'unverified' END::trust, CASE WHEN is_approved THEN 1 END,
       CASE WHEN is_approved THEN '{"1": {"approved_by": "filler"}}' ELSE '{}' END::jsonb,
       (SELECT name FROM caller()), fingerprint
FROM filler;

-- name: revisions
INSERT INTO revisions (scope_id, memory_id, number, title, body, kind, tags, fingerprint, request_key, terms,
                       term_counts, length, author_id, author, via, client)
SELECT %(scope_id)s, id, 1, title, body, f.kind, tags, fingerprint, fingerprint, terms, term_counts, length,
       me.principal_id, me.name, me.channel, me.client
FROM filler f, caller() me;

-- name: postings
INSERT INTO postings
SELECT t.term, m.scope_id, m.key, f.length, t.count
FROM filler f JOIN memories m USING (id), unnest(f.terms, f.term_counts) t (term, count) ORDER BY 1, 2, 3;

-- name: passages
INSERT INTO passages (memory_key, scope_id, number, section, section_chars, text)
SELECT m.key, m.scope_id, place - 1, section, length(text), text
FROM filler f JOIN memories m USING (id), unnest(sections, texts) WITH ORDINALITY p (section, text, place);

-- name: passage_postings
INSERT INTO passage_postings
SELECT t.term, m.scope_id, m.key, t.places
FROM filler f JOIN memories m USING (id), unnest(f.passage_terms, f.places) t (term, places) ORDER BY 1, 2, 3;

-- name: vectors
INSERT INTO vectors
SELECT m.key, m.scope_id, %(model_id)s::int, chunk, binary_quantize(embedding), embedding,
       CASE WHEN sections <> '{}' THEN chunk - 1 END
FROM filler f JOIN memories m USING (id), unnest(ARRAY[vector1, vector2, vector3]) WITH ORDINALITY v (embedding, chunk)
WHERE embedding IS NOT NULL ORDER BY 1;

-- name: counters
UPDATE scope_counters SET documents = documents + (SELECT count(*) FROM filler),
                          total_length = total_length + (SELECT coalesce(sum(length), 0) FROM filler),
                          extra_passages = extra_passages + (
                            SELECT coalesce(sum(cardinality(texts) - 1), 0) FROM filler WHERE texts <> '{}'
                          )
WHERE scope_id = %(scope_id)s;

-- name: is_unindexed
SELECT EXISTS (SELECT FROM cairn.packing WHERE last_key + 100 < (SELECT max(key) FROM cairn.memories)) OR EXISTS (
  SELECT FROM cairn.large_organizations(20000) o, cairn.vectors v WHERE scope_id = ANY (scope_ids) AND cell IS NULL
);
