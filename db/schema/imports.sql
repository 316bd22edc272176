-- Today's schema, for reading. `make schema` generates it from db/cairn_db/migrations.

-- A note may cite a file as its source too, and a sync must leave that one alone.
CREATE TABLE imported_memories (
  scope_id bigint NOT NULL,
  memory_id uuid NOT NULL,
  PRIMARY KEY (scope_id, memory_id),
  FOREIGN KEY (scope_id, memory_id) REFERENCES memories(scope_id, id) ON DELETE CASCADE
);
ALTER TABLE imported_memories ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY owner ON imported_memories TO cairn_owner USING (true);
CREATE POLICY propose ON imported_memories FOR INSERT TO cairn_memory WITH CHECK (role_in(scope_id) >=
    'writer'::grant_role);
CREATE POLICY read ON imported_memories FOR SELECT TO cairn_memory USING ((scope_id IN ( SELECT
    unnest(readable_scopes()) AS unnest)));
GRANT INSERT, SELECT ON TABLE imported_memories TO cairn_memory;

CREATE TABLE batches (
  id uuid NOT NULL DEFAULT gen_random_uuid(),
  scope_id bigint NOT NULL,
  repository text NOT NULL,  -- this and the commit are the sender's claim: the server never sees git
  commit text NOT NULL,
  sender_id bigint NOT NULL DEFAULT (caller()).principal_id,
  sent_by jsonb NOT NULL,
  created_at timestamp with time zone NOT NULL DEFAULT clock_timestamp(),
  PRIMARY KEY (id),
  UNIQUE (scope_id, id),
  CHECK (commit ~ '^([0-9a-f]{40}|[0-9a-f]{64})?$'::text)
);
CREATE INDEX batches_scope_id_sender_id_created_at_idx ON batches USING btree (scope_id, sender_id, created_at);
CREATE TRIGGER audit AFTER INSERT ON batches FOR EACH ROW EXECUTE FUNCTION audit_batch();
CREATE TRIGGER stamp BEFORE INSERT ON batches FOR EACH ROW EXECUTE FUNCTION stamp_batch();
ALTER TABLE batches ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY owner ON batches TO cairn_owner USING (true);
CREATE POLICY propose ON batches FOR INSERT TO cairn_memory WITH CHECK (role_in(scope_id) >= 'writer'::grant_role);
CREATE POLICY read ON batches FOR SELECT TO cairn_memory USING ((scope_id IN ( SELECT unnest(readable_scopes()) AS
    unnest)));
GRANT INSERT (scope_id, repository, commit), SELECT ON TABLE batches TO cairn_memory;

-- A review names one revision for good, so a later edit never joins a batch by itself (promise 2).
-- The policy ties the review to the scope, and it runs before the keys, so they reveal no hidden review.
CREATE TABLE batch_items (
  scope_id bigint NOT NULL,
  review_id uuid NOT NULL,
  batch_id uuid NOT NULL,
  "position" bigint NOT NULL GENERATED ALWAYS AS IDENTITY,  -- never shown
  remark text NOT NULL,  -- the sender's word on how the text differs from the file's
  PRIMARY KEY (review_id),
  FOREIGN KEY (review_id) REFERENCES reviews(id) ON DELETE CASCADE,
  FOREIGN KEY (scope_id, batch_id) REFERENCES batches(scope_id, id) ON DELETE CASCADE
);
CREATE INDEX batch_items_batch_id_position_idx ON batch_items USING btree (batch_id, "position");
ALTER TABLE batch_items ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY owner ON batch_items TO cairn_owner USING (true);
CREATE POLICY propose ON batch_items FOR INSERT TO cairn_memory WITH CHECK (role_in(scope_id) >= 'writer'::grant_role
    AND (( SELECT batches.sender_id FROM batches WHERE batches.id = batch_items.batch_id)) = (( SELECT
    caller.principal_id FROM caller() caller(credential_id, principal_id, org_id, name, kind, home_id, channel, client,
    signed_in_by, read_only, held_to, coordinator))) AND ( SELECT reviews.scope_id = batch_items.scope_id AND
    reviews.state = 'open'::text AND reviews.action <> 'promote'::text FROM reviews WHERE reviews.id =
    batch_items.review_id));
CREATE POLICY read ON batch_items FOR SELECT TO cairn_memory USING ((scope_id IN ( SELECT unnest(readable_scopes()) AS
    unnest)));
GRANT INSERT (scope_id, review_id, batch_id, remark), SELECT ON TABLE batch_items TO cairn_memory;

CREATE FUNCTION stamp_batch()
 RETURNS trigger
 LANGUAGE plpgsql
 SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
BEGIN
  NEW.sent_by := stamp(caller());
  RETURN NEW;
END $$;

CREATE FUNCTION audit_batch()
 RETURNS trigger
 LANGUAGE plpgsql
 SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
BEGIN
  PERFORM record_audit(caller(), NEW.scope_id, 'batch.opened', NEW.id::text,
                       jsonb_build_object('commit', nullif(NEW.commit, '')));
  RETURN NULL;
END $$;

-- An approval names the batch in cairn.batch, so that must be the review's own.
CREATE FUNCTION require_batch_item()
 RETURNS trigger
 LANGUAGE plpgsql
 SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
BEGIN
  PERFORM require(EXISTS (
    SELECT FROM batch_items WHERE review_id = NEW.id AND batch_id::text = current_setting('cairn.batch')
  ), 'a batch decides only its own reviews');
  RETURN NULL;
END $$;
