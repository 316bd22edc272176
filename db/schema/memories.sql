-- Today's schema, for reading. `make schema` generates it from db/cairn_db/migrations.

CREATE TYPE trust AS ENUM ('unverified', 'cited', 'approved');

-- Its row lock orders all changes in a scope.
CREATE TABLE scope_counters (
  scope_id bigint NOT NULL,
  last_event bigint NOT NULL DEFAULT 0,
  documents bigint NOT NULL DEFAULT 0,
  total_length bigint NOT NULL DEFAULT 0,
  extra_passages bigint NOT NULL DEFAULT 0,
  packed_to bigint NOT NULL DEFAULT 0,
  PRIMARY KEY (scope_id),
  FOREIGN KEY (scope_id) REFERENCES scopes(id) ON DELETE CASCADE
) WITH (fillfactor=50);
ALTER TABLE scope_counters ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY comparer ON scope_counters FOR SELECT TO cairn_comparer USING (true);
CREATE POLICY embedder ON scope_counters FOR SELECT TO cairn_embedder USING (true);
CREATE POLICY mirror ON scope_counters FOR SELECT TO cairn_mirror USING (is_mirrored(scope_id));
CREATE POLICY notifier ON scope_counters FOR SELECT TO cairn_notifier USING ((EXISTS ( SELECT FROM scopes WHERE
    scopes.id = scope_counters.scope_id)));
CREATE POLICY owner ON scope_counters TO cairn_owner USING (true);
CREATE POLICY read ON scope_counters FOR SELECT TO cairn_memory, cairn_search USING (scope_id = ANY ((( SELECT
    readable_scopes() AS readable_scopes))::bigint[]));
GRANT SELECT (scope_id) ON TABLE scope_counters TO cairn_notifier;
GRANT SELECT (scope_id, last_event) ON TABLE scope_counters TO cairn_comparer;
GRANT SELECT ON TABLE scope_counters TO cairn_embedder, cairn_memory, cairn_mirror, cairn_search;

CREATE TABLE memories (
  id uuid NOT NULL DEFAULT gen_random_uuid(),
  key bigint NOT NULL GENERATED ALWAYS AS IDENTITY,  -- compact, for the indexes; never shown
  scope_id bigint NOT NULL,
  scope text NOT NULL DEFAULT ''::text,
  status text NOT NULL DEFAULT 'active'::text,
  status_reason text NOT NULL DEFAULT ''::text,
  latest_revision integer NOT NULL DEFAULT 0,
  head_revision integer NOT NULL DEFAULT 0,  -- the newest that is not a rejected edit
  approved_revision integer,
  served_revision integer NOT NULL DEFAULT 0,
  approvals jsonb NOT NULL DEFAULT '{}'::jsonb,  -- by revision: who approved it, when and how
  flags jsonb NOT NULL DEFAULT '{}'::jsonb,  -- by revision: the open flags' kinds and counts
  supersedes uuid[] NOT NULL DEFAULT '{}'::uuid[],
  is_proposed boolean NOT NULL DEFAULT false,
  superseded_by uuid,
  promoted_to uuid,
  created_at timestamp with time zone NOT NULL DEFAULT clock_timestamp(),
  updated_at timestamp with time zone NOT NULL DEFAULT clock_timestamp(),
  kind text,
  title text,
  tags text[],
  trust trust,
  author text,
  review_by date,
  fingerprint bytea,
  ended_by text NOT NULL DEFAULT ''::text,
  supersedes_count integer NOT NULL DEFAULT 0,
  is_pinned boolean NOT NULL DEFAULT false,
  PRIMARY KEY (id),
  UNIQUE (key),
  UNIQUE (scope_id, id),
  FOREIGN KEY (scope_id, id, served_revision) REFERENCES revisions(scope_id, memory_id, number) DEFERRABLE INITIALLY
    DEFERRED,
  FOREIGN KEY (scope_id, superseded_by) REFERENCES memories(scope_id, id) ON DELETE SET NULL (superseded_by),
  CHECK (status = ANY (ARRAY['active'::text, 'superseded'::text, 'promoted'::text, 'retired'::text, 'rejected'::text])),
  CHECK (superseded_by <> id)
);
CREATE INDEX memories_by_change ON memories USING btree (scope_id, updated_at, id) WHERE served_revision > 0;
CREATE INDEX memories_by_creation ON memories USING btree (scope_id, created_at, id) WHERE served_revision > 0;
CREATE INDEX memories_by_facet ON memories USING gin (facets(scope_id, kind, trust, author, tags)) WITH
    (fastupdate=off);
CREATE INDEX memories_in_force ON memories USING btree (scope_id) WHERE trust = 'approved'::trust AND status =
    'active'::text;
CREATE INDEX memories_scope_id_fingerprint_idx ON memories USING btree (scope_id, fingerprint);
CREATE INDEX memories_scope_id_key_idx ON memories USING btree (scope_id) INCLUDE (key) WHERE status <> 'active'::text;
CREATE INDEX memories_scope_id_review_by_idx ON memories USING btree (scope_id, review_by) WHERE review_by IS NOT NULL;
CREATE INDEX memories_scope_id_superseded_by_idx ON memories USING btree (scope_id, superseded_by) WHERE superseded_by
    IS NOT NULL;
CREATE TRIGGER compare_again AFTER UPDATE OF status ON memories FOR EACH ROW WHEN (new.status = 'active'::text AND
    old.status <> 'active'::text) EXECUTE FUNCTION compare_again();
CREATE TRIGGER end_pin BEFORE UPDATE OF status, approved_revision ON memories FOR EACH ROW WHEN (new.is_pinned AND
    (new.status <> 'active'::text OR new.approved_revision IS NULL)) EXECUTE FUNCTION end_pin();
CREATE TRIGGER guard_change AFTER UPDATE ON memories FOR EACH ROW WHEN (new.approved_revision IS DISTINCT FROM
    old.approved_revision OR new.approved_revision IS NOT NULL AND (new.status <> old.status OR new.is_pinned <>
    old.is_pinned)) EXECUTE FUNCTION guard_approved_text();
CREATE TRIGGER guard_copy AFTER INSERT ON memories FOR EACH ROW WHEN (new.approved_revision IS NOT NULL) EXECUTE
    FUNCTION guard_approved_text();
CREATE TRIGGER index AFTER UPDATE OF served_revision ON memories FOR EACH ROW WHEN (new.served_revision <>
    old.served_revision) EXECUTE FUNCTION index_memory();
CREATE TRIGGER settle AFTER UPDATE OF status, status_reason, superseded_by, promoted_to, ended_by ON memories FOR EACH
    ROW WHEN (pg_trigger_depth() = 0 AND (old.status IS DISTINCT FROM new.status OR old.status_reason IS DISTINCT FROM
    new.status_reason OR old.superseded_by IS DISTINCT FROM new.superseded_by OR old.promoted_to IS DISTINCT FROM
    new.promoted_to OR old.ended_by IS DISTINCT FROM new.ended_by)) EXECUTE FUNCTION change_status();
CREATE TRIGGER stamp BEFORE INSERT ON memories FOR EACH ROW EXECUTE FUNCTION stamp_memory();
CREATE TRIGGER unindex BEFORE DELETE ON memories FOR EACH ROW EXECUTE FUNCTION index_memory();
ALTER TABLE memories ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY comparer ON memories FOR SELECT TO cairn_comparer USING (true);
CREATE POLICY decide ON memories FOR UPDATE TO cairn_memory USING (role_in(scope_id) >= 'writer'::grant_role AND (scope
    = 'personal'::text OR approved_revision IS NULL AND status = 'active'::text OR decides_in(scope_id))) WITH CHECK
    ((status = ANY (ARRAY['active'::text, 'retired'::text, 'superseded'::text])) AND promoted_to IS NULL OR status =
    'promoted'::text AND scope = 'personal'::text);
CREATE POLICY embedder ON memories FOR SELECT TO cairn_embedder USING (true);
CREATE POLICY owner ON memories TO cairn_owner USING (true);
CREATE POLICY propose ON memories FOR INSERT TO cairn_memory WITH CHECK (role_in(scope_id) >= 'writer'::grant_role);
CREATE POLICY read ON memories FOR SELECT TO cairn_memory, cairn_search USING ((scope_id IN ( SELECT
    unnest(readable_scopes()) AS unnest)));
GRANT INSERT (scope_id), SELECT, UPDATE (status, status_reason, superseded_by, promoted_to, ended_by) ON TABLE memories
    TO cairn_memory;
GRANT SELECT (id, key, scope_id, status, head_revision, served_revision, supersedes) ON TABLE memories TO
    cairn_comparer;
GRANT SELECT ON TABLE memories TO cairn_embedder, cairn_search;

CREATE TABLE revisions (
  scope_id bigint NOT NULL,
  memory_id uuid NOT NULL,
  number integer NOT NULL,
  title text NOT NULL,
  body text NOT NULL,
  kind text NOT NULL,
  tags text[] NOT NULL DEFAULT '{}'::text[],
  source text NOT NULL DEFAULT ''::text,
  anchors text[] NOT NULL DEFAULT '{}'::text[],
  review_by date,
  fingerprint bytea NOT NULL,  -- of all the fields above
  request_key bytea NOT NULL,  -- of the request, to know a retry
  terms bigint[] NOT NULL,
  term_counts smallint[] NOT NULL,
  length integer NOT NULL,
  author_id bigint NOT NULL,
  author text NOT NULL,
  via text NOT NULL,
  client text NOT NULL,
  created_at timestamp with time zone NOT NULL DEFAULT clock_timestamp(),
  analyzer smallint NOT NULL DEFAULT COALESCE(NULLIF(current_setting('cairn.analyzer'::text, true),
    ''::text)::smallint::integer, 1),
  PRIMARY KEY (scope_id, memory_id, number),
  FOREIGN KEY (scope_id, memory_id) REFERENCES memories(scope_id, id) ON DELETE CASCADE,
  CHECK (kind = ANY (ARRAY['fact'::text, 'decision'::text, 'convention'::text, 'lesson'::text, 'context'::text])),
  CHECK (length > 0),
  CHECK (number > 0)
);
CREATE INDEX revisions_by_analyzer ON revisions USING btree (analyzer);
CREATE INDEX revisions_scope_id_request_key_idx ON revisions USING btree (scope_id, request_key) WHERE number = 1;
CREATE INDEX revisions_with_anchors ON revisions USING btree (scope_id) WHERE anchors <> '{}'::text[];
CREATE TRIGGER append_only BEFORE UPDATE OF scope_id, memory_id, number, title, body, kind, tags, source, anchors,
    review_by, author_id, author, via, client ON revisions FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();
CREATE TRIGGER cap BEFORE INSERT ON revisions FOR EACH ROW WHEN (new.author_id IS NULL) EXECUTE FUNCTION require_room();
CREATE TRIGGER recut AFTER UPDATE OF terms ON revisions FOR EACH ROW EXECUTE FUNCTION requeue_uncut();
CREATE TRIGGER settle AFTER INSERT ON revisions FOR EACH ROW EXECUTE FUNCTION add_revision();
CREATE TRIGGER size AFTER INSERT OR DELETE ON revisions FOR EACH ROW EXECUTE FUNCTION count_revision();
CREATE TRIGGER stamp BEFORE INSERT ON revisions FOR EACH ROW WHEN (new.author_id IS NULL) EXECUTE FUNCTION
    stamp_revision();
ALTER TABLE revisions ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY comparer ON revisions FOR SELECT TO cairn_comparer USING (true);
CREATE POLICY embedder ON revisions FOR SELECT TO cairn_embedder USING (true);
CREATE POLICY mirror ON revisions FOR SELECT TO cairn_mirror USING (is_mirrored(scope_id));
CREATE POLICY owner ON revisions TO cairn_owner USING (true);
CREATE POLICY propose ON revisions FOR INSERT TO cairn_memory WITH CHECK (role_in(scope_id) >= 'writer'::grant_role);
CREATE POLICY read ON revisions FOR SELECT TO cairn_memory, cairn_search USING ((scope_id IN ( SELECT
    unnest(readable_scopes()) AS unnest)));
GRANT INSERT (scope_id, memory_id, number, title, body, kind, tags, source, anchors, review_by, fingerprint,
    request_key, terms, term_counts, length), SELECT ON TABLE revisions TO cairn_memory;
GRANT SELECT (scope_id, memory_id, number, title, body) ON TABLE revisions TO cairn_comparer;
GRANT SELECT ON TABLE revisions TO cairn_embedder, cairn_mirror, cairn_search;

CREATE TABLE reviews (
  id uuid NOT NULL DEFAULT gen_random_uuid(),
  scope_id bigint NOT NULL,
  memory_id uuid NOT NULL,
  revision integer NOT NULL,
  action text NOT NULL,
  state text NOT NULL DEFAULT 'open'::text,
  note text NOT NULL DEFAULT ''::text,
  successor_id uuid,
  successor_revision integer,
  deciding_scope_id bigint NOT NULL,  -- the parent, for a promotion
  scope text NOT NULL,
  deciding_scope text NOT NULL,
  requested_by jsonb NOT NULL,
  created_at timestamp with time zone NOT NULL DEFAULT clock_timestamp(),
  reason text NOT NULL DEFAULT ''::text,
  decided_by text,
  decided_at timestamp with time zone,
  is_owed boolean NOT NULL DEFAULT false,
  moved_to uuid,
  askers text[] NOT NULL DEFAULT '{}'::text[],
  by_import boolean NOT NULL DEFAULT false,
  retires_heir boolean,
  PRIMARY KEY (id),
  FOREIGN KEY (scope_id, memory_id, revision) REFERENCES revisions(scope_id, memory_id, number) ON DELETE CASCADE,
  FOREIGN KEY (scope_id, successor_id, successor_revision) REFERENCES revisions(scope_id, memory_id, number) ON DELETE
    CASCADE,
  CHECK ((successor_revision IS NULL) = (successor_id IS NULL)),
  CHECK (action = ANY (ARRAY['approve'::text, 'retire'::text, 'supersede'::text, 'promote'::text, 'restore'::text])),
  CHECK (state = ANY (ARRAY['open'::text, 'approved'::text, 'rejected'::text, 'void'::text])),
  CHECK (successor_id IS NULL OR action = 'supersede'::text AND successor_id <> memory_id)
);
CREATE INDEX reviews_by_closing ON reviews USING btree (scope_id, decided_at) WHERE state <> 'open'::text;
CREATE INDEX reviews_deciding_scope_id_created_at_idx ON reviews USING btree (deciding_scope_id, created_at) WHERE state
    = 'open'::text;
CREATE INDEX reviews_of_promotions ON reviews USING btree (scope_id) WHERE action = 'promote'::text;
CREATE INDEX reviews_rejected ON reviews USING btree (scope_id, decided_at) WHERE state = 'rejected'::text;
CREATE INDEX reviews_scope_id_memory_id_created_at_idx ON reviews USING btree (scope_id, memory_id, created_at);
CREATE INDEX reviews_scope_id_successor_id_idx ON reviews USING btree (scope_id, successor_id) WHERE successor_id IS NOT
    NULL;
CREATE UNIQUE INDEX reviews_one_open ON reviews USING btree (scope_id, memory_id, (successor_id IS NULL)) WHERE state =
    'open'::text;
CREATE TRIGGER batch AFTER UPDATE ON reviews FOR EACH ROW WHEN ((new.state = ANY (ARRAY['approved'::text,
    'rejected'::text])) AND current_setting('cairn.batch'::text, true) <> ''::text) EXECUTE FUNCTION
    require_batch_item();
CREATE TRIGGER decide AFTER UPDATE ON reviews FOR EACH ROW WHEN (old.state = 'open'::text AND (new.state = ANY
    (ARRAY['approved'::text, 'rejected'::text]))) EXECUTE FUNCTION decide_review();
CREATE TRIGGER settle AFTER INSERT ON reviews FOR EACH ROW WHEN (new.state = 'open'::text) EXECUTE FUNCTION
    open_review();
CREATE TRIGGER stamp BEFORE INSERT ON reviews FOR EACH ROW EXECUTE FUNCTION stamp_review();
CREATE TRIGGER stamp_closing BEFORE UPDATE ON reviews FOR EACH ROW WHEN (old.state = 'open'::text AND new.state <>
    'open'::text) EXECUTE FUNCTION stamp_review();
ALTER TABLE reviews ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY decide ON reviews FOR UPDATE TO cairn_memory USING (state = 'open'::text AND
    decides_in(deciding_scope_id)) WITH CHECK (state = ANY (ARRAY['approved'::text, 'rejected'::text]));
CREATE POLICY owner ON reviews TO cairn_owner USING (true);
CREATE POLICY propose ON reviews FOR INSERT TO cairn_memory WITH CHECK (role_in(scope_id) >= 'writer'::grant_role);
CREATE POLICY read ON reviews FOR SELECT TO cairn_memory USING ((scope_id IN ( SELECT unnest(readable_scopes()) AS
    unnest)) OR (deciding_scope_id IN ( SELECT unnest(deciding_scopes()) AS unnest)));
GRANT INSERT (scope_id, memory_id, revision, action, note, successor_id, successor_revision, by_import), SELECT, UPDATE
    (state, reason, retires_heir) ON TABLE reviews TO cairn_memory;

CREATE TABLE flags (
  id uuid NOT NULL DEFAULT gen_random_uuid(),
  scope_id bigint NOT NULL,
  memory_id uuid NOT NULL,
  revision integer NOT NULL,
  kind text NOT NULL,
  reason text NOT NULL,
  flagged_by jsonb NOT NULL,
  created_at timestamp with time zone NOT NULL DEFAULT clock_timestamp(),
  is_resolved boolean NOT NULL DEFAULT false,
  PRIMARY KEY (id),
  FOREIGN KEY (scope_id, memory_id, revision) REFERENCES revisions(scope_id, memory_id, number) ON DELETE CASCADE,
  CHECK (kind = ANY (ARRAY['reader'::text, 'anchor'::text]))
);
CREATE INDEX flags_open ON flags USING btree (scope_id, memory_id) WHERE NOT is_resolved;
CREATE INDEX flags_scope_id_memory_id_revision_idx ON flags USING btree (scope_id, memory_id, revision);
CREATE TRIGGER settle AFTER INSERT OR UPDATE ON flags FOR EACH ROW EXECUTE FUNCTION change_flag();
CREATE TRIGGER stamp BEFORE INSERT ON flags FOR EACH ROW WHEN (new.flagged_by IS NULL) EXECUTE FUNCTION stamp_flag();
ALTER TABLE flags ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY decide ON flags FOR UPDATE TO cairn_memory USING (NOT is_resolved AND (decides_in(scope_id) OR
    role_in(scope_id) = 'writer'::grant_role AND scope_id = (( SELECT caller.home_id FROM caller() caller(credential_id,
    principal_id, org_id, name, kind, home_id, channel, client, signed_in_by, read_only, held_to, coordinator) WHERE
    caller.kind = 'user'::text)))) WITH CHECK (is_resolved);
CREATE POLICY owner ON flags TO cairn_owner USING (true);
CREATE POLICY propose ON flags FOR INSERT TO cairn_memory WITH CHECK (role_in(scope_id) IS NOT NULL AND NOT
    (caller()).read_only);
CREATE POLICY read ON flags FOR SELECT TO cairn_memory USING ((scope_id IN ( SELECT unnest(readable_scopes()) AS
    unnest)));
GRANT INSERT (scope_id, memory_id, revision, kind, reason), SELECT, UPDATE (is_resolved) ON TABLE flags TO cairn_memory;

CREATE TABLE events (
  scope_id bigint NOT NULL,
  seq bigint NOT NULL,  -- per scope, in commit order, with no gaps
  memory_id uuid NOT NULL,
  memory_key bigint NOT NULL,
  type text NOT NULL,
  revision integer,
  actor jsonb NOT NULL,
  at timestamp with time zone NOT NULL,
  state jsonb,  -- the row of memories after the change, for reads as of a time; null once purged
  PRIMARY KEY (scope_id, seq)
);
CREATE INDEX events_by_time ON events USING btree (scope_id, at);
CREATE INDEX events_scope_id_memory_id_seq_idx ON events USING btree (scope_id, memory_id, seq);
CREATE CONSTRAINT TRIGGER carry AFTER INSERT ON events DEFERRABLE INITIALLY DEFERRED FOR EACH ROW WHEN (new.type = ANY
    (ARRAY['revised'::text, 'approved'::text, 'approval_withdrawn'::text, 'edit_rejected'::text,
    'review_rejected'::text, 'rejected'::text, 'retired'::text, 'superseded'::text, 'promoted'::text, 'restored'::text,
    'edit_withdrawn'::text, 'request_withdrawn'::text])) EXECUTE FUNCTION carry_after_event();
ALTER TABLE events ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY comparer ON events FOR SELECT TO cairn_comparer USING (true);
CREATE POLICY embedder ON events FOR SELECT TO cairn_embedder USING ((EXISTS ( SELECT FROM scope_counters c WHERE
    c.scope_id = events.scope_id OFFSET 0)));
CREATE POLICY mirror ON events FOR SELECT TO cairn_mirror USING (is_mirrored(scope_id));
CREATE POLICY notifier ON events FOR SELECT TO cairn_notifier USING ((EXISTS ( SELECT FROM scopes WHERE scopes.id =
    events.scope_id)));
CREATE POLICY owner ON events TO cairn_owner USING (true);
CREATE POLICY read ON events FOR SELECT TO cairn_memory USING ((scope_id IN ( SELECT unnest(readable_scopes()) AS
    unnest)));
GRANT SELECT (scope_id, seq, memory_id, type) ON TABLE events TO cairn_notifier;
GRANT SELECT (scope_id, seq, memory_id, type, revision, at) ON TABLE events TO cairn_comparer;
GRANT SELECT ON TABLE events TO cairn_embedder, cairn_memory, cairn_mirror;

CREATE TABLE outbox (
  id bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
  scope_id bigint NOT NULL,
  seq bigint NOT NULL,
  traceparent text NOT NULL DEFAULT COALESCE(current_setting('cairn.traceparent'::text, true), ''::text),
  PRIMARY KEY (id)
) WITH (autovacuum_vacuum_scale_factor=0, autovacuum_vacuum_threshold=1000);
ALTER TABLE outbox ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY owner ON outbox TO cairn_owner USING (true);
CREATE POLICY relay ON outbox TO cairn_memory USING (true);
GRANT DELETE, SELECT, UPDATE (traceparent) ON TABLE outbox TO cairn_memory;

-- How a revision is shown on every route, without its body. Approval belongs to one revision (promise 2).
CREATE FUNCTION card(m memories, r revisions, moment timestamp with time zone)
 RETURNS jsonb
 LANGUAGE sql
 STABLE
RETURN (jsonb_strip_nulls(jsonb_build_object('id', (m).id, 'revision', (r).number, 'latest_revision',
    (m).latest_revision, 'scope', (m).scope, 'kind', (r).kind, 'title', (r).title, 'tags', (r).tags, 'source',
    (r).source, 'anchors', (r).anchors, 'review_by', (r).review_by, 'status', (m).status, 'trust', CASE WHEN
    ((m).approvals ? ((r).number)::text) THEN 'approved'::text WHEN ((r).source <> ''::text) THEN 'cited'::text ELSE
    'unverified'::text END, 'author', jsonb_build_object('name', (r).author, 'via', (r).via, 'client', (r).client),
    'created_at', utc((m).created_at), 'updated_at', utc((m).updated_at), 'pending_revision', CASE WHEN
    ((m).head_revision > (m).approved_revision) THEN (m).head_revision ELSE NULL::integer END, 'supersedes',
    (m).supersedes[1], 'supersedes_all', CASE WHEN (cardinality((m).supersedes) > 1) THEN (m).supersedes ELSE
    NULL::uuid[] END, 'proposed', (m).is_proposed, 'superseded_by', (m).superseded_by, 'promoted_to', (m).promoted_to,
    'flags', (COALESCE(((m).flags -> ((r).number)::text), '[]'::jsonb) || CASE WHEN ((r).review_by < ((moment AT TIME
    ZONE 'UTC'::text))::date) THEN '[{"kind": "review_date", "count": 1}]'::jsonb ELSE '[]'::jsonb END))) ||
    COALESCE(((m).approvals -> ((r).number)::text), '{}'::jsonb));
GRANT EXECUTE ON FUNCTION card TO cairn_memory, cairn_mirror, cairn_search;

CREATE FUNCTION opening(body text, chars integer)
 RETURNS text
 LANGUAGE sql
 IMMUTABLE
RETURN (substr(body, 1, chars) || CASE WHEN (substr(body, (chars + 1), 1) <> ''::text) THEN '…'::text ELSE ''::text
    END);
GRANT EXECUTE ON FUNCTION opening TO cairn_memory, cairn_mirror, cairn_search;
