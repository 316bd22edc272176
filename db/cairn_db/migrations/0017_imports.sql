-- What came from an import, and the batches in which a maintainer reviews it.

-- A note may cite a file as its source too, and a sync must leave that one alone.
CREATE TABLE imported_memories (
  scope_id bigint NOT NULL,
  memory_id uuid NOT NULL,
  PRIMARY KEY (scope_id, memory_id),
  FOREIGN KEY (scope_id, memory_id) REFERENCES memories (scope_id, id) ON DELETE CASCADE
);

CREATE TABLE batches (
  id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
  scope_id bigint NOT NULL REFERENCES scopes ON DELETE CASCADE,
  repository text NOT NULL,  -- this and the commit are the sender's claim: the server never sees git
  commit text NOT NULL CHECK (commit ~ '^([0-9a-f]{40}|[0-9a-f]{64})?$'),
  sender_id bigint NOT NULL DEFAULT (caller()).principal_id,
  sent_by jsonb NOT NULL,
  created_at timestamptz NOT NULL DEFAULT clock_timestamp(),
  UNIQUE (scope_id, id)
);
CREATE INDEX ON batches (scope_id, sender_id, created_at);

-- A review names one revision for good, so a later edit never joins a batch by itself (promise 2).
-- The policy ties the review to the scope, and it runs before the keys, so they reveal no hidden review.
CREATE TABLE batch_items (
  scope_id bigint NOT NULL,
  review_id uuid PRIMARY KEY REFERENCES reviews ON DELETE CASCADE,
  batch_id uuid NOT NULL,
  position bigint GENERATED ALWAYS AS IDENTITY,  -- never shown
  remark text NOT NULL,  -- the sender's word on how the text differs from the file's
  FOREIGN KEY (scope_id, batch_id) REFERENCES batches (scope_id, id) ON DELETE CASCADE
);
CREATE INDEX ON batch_items (batch_id, position);

CREATE FUNCTION stamp_batch() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  NEW.sent_by := stamp(caller());
  RETURN NEW;
END $$;
CREATE TRIGGER stamp BEFORE INSERT ON batches FOR EACH ROW EXECUTE FUNCTION stamp_batch();

CREATE FUNCTION audit_batch() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  PERFORM record_audit(caller(), NEW.scope_id, 'batch.opened', NEW.id::text,
                       jsonb_build_object('commit', nullif(NEW.commit, '')));
  RETURN NULL;
END $$;
CREATE TRIGGER audit AFTER INSERT ON batches FOR EACH ROW EXECUTE FUNCTION audit_batch();

-- An approval names the batch in cairn.batch, so that must be the review's own.
CREATE FUNCTION require_batch_item() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  PERFORM require(EXISTS (
    SELECT FROM batch_items WHERE review_id = NEW.id AND batch_id::text = current_setting('cairn.batch')
  ), 'a batch decides only its own reviews');
  RETURN NULL;
END $$;
CREATE TRIGGER batch AFTER UPDATE ON reviews
  FOR EACH ROW WHEN (NEW.state IN ('approved', 'rejected') AND current_setting('cairn.batch', true) <> '')
  EXECUTE FUNCTION require_batch_item();

CALL protect('imported_memories', 'batches', 'batch_items');
GRANT SELECT, INSERT ON imported_memories TO cairn_memory;
GRANT SELECT, INSERT (scope_id, repository, commit) ON batches TO cairn_memory;
GRANT SELECT, INSERT (scope_id, review_id, batch_id, remark) ON batch_items TO cairn_memory;

-- Reading (promise 4).
CREATE POLICY read ON imported_memories FOR SELECT TO cairn_memory
  USING (scope_id IN (SELECT unnest(readable_scopes())));
CREATE POLICY read ON batches FOR SELECT TO cairn_memory USING (scope_id IN (SELECT unnest(readable_scopes())));
CREATE POLICY read ON batch_items FOR SELECT TO cairn_memory USING (scope_id IN (SELECT unnest(readable_scopes())));

-- Proposing (promise 1). Only its sender adds to a batch, and never a promotion, which another scope decides.
CREATE POLICY propose ON imported_memories FOR INSERT TO cairn_memory WITH CHECK (role_in(scope_id) >= 'writer');
CREATE POLICY propose ON batches FOR INSERT TO cairn_memory WITH CHECK (role_in(scope_id) >= 'writer');
CREATE POLICY propose ON batch_items FOR INSERT TO cairn_memory WITH CHECK (
  role_in(scope_id) >= 'writer'
  AND (SELECT sender_id FROM batches WHERE id = batch_id) = (SELECT principal_id FROM caller())
  AND (SELECT scope_id = batch_items.scope_id AND state = 'open' AND action <> 'promote' FROM reviews WHERE id = review_id)
);
