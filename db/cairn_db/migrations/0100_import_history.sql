-- Two imports at once both find that a file has no memory. They give it the same key, so only one makes it.
ALTER TABLE imported_memories ADD file_key text CHECK (file_key ~ '^[0-9a-f]{16}$');
CREATE UNIQUE INDEX imported_memories_by_file ON imported_memories (scope_id, file_key) WHERE file_key IS NOT NULL;

-- Where each repository stood at its last `cairn import --sync`, by the sender's word.
CREATE TABLE syncs (
  scope_id bigint NOT NULL REFERENCES scopes ON DELETE CASCADE,
  repository text NOT NULL,
  commit text NOT NULL CHECK (commit ~ '^([0-9a-f]{40}|[0-9a-f]{64})$'),
  committed_at_s bigint NOT NULL,  -- for a clone that lacks the commit
  synced_at timestamptz NOT NULL DEFAULT clock_timestamp()
);
CREATE UNIQUE INDEX syncs_by_repository ON syncs (scope_id, md5(repository));

-- The reviews that a maintainer left unticked while approving others on the same page.
CREATE TABLE left_out_reviews (
  scope_id bigint NOT NULL,
  review_id uuid PRIMARY KEY REFERENCES reviews ON DELETE CASCADE,
  created_at timestamptz NOT NULL DEFAULT clock_timestamp()
);
CREATE INDEX ON left_out_reviews (scope_id, created_at);

-- Until now that was not recorded. It is what still waited when part of its batch was approved.
WITH begun AS (
  SELECT i.batch_id, min(v.decided_at) AS at
  FROM batch_items i JOIN reviews v ON v.id = i.review_id JOIN memories m ON m.id = v.memory_id
  WHERE v.state = 'approved' AND m.approvals -> v.revision::text ->> 'approved_via' LIKE '%in a batch'
  GROUP BY i.batch_id
)
INSERT INTO left_out_reviews
SELECT v.scope_id, v.id, begun.at FROM begun JOIN batch_items i USING (batch_id) JOIN reviews v ON v.id = i.review_id
WHERE v.state = 'open' OR v.state = 'void' AND v.decided_at > begun.at;
