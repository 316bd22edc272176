-- Today's schema, for reading. `make schema` generates it from db/cairn_db/migrations.

-- A view holds a question and never its answer, so each viewer sees only what they may read.
CREATE TABLE saved_views (
  id uuid NOT NULL DEFAULT gen_random_uuid(),
  scope_id bigint NOT NULL,
  shown_scope_id bigint,  -- null for all; no foreign key, so that a deleted scope looks like a hidden one
  title text NOT NULL,
  query text NOT NULL,
  listing jsonb NOT NULL,
  is_pinned boolean NOT NULL,
  creator_id bigint NOT NULL DEFAULT (caller()).principal_id,
  created_by text NOT NULL DEFAULT (caller()).name,
  created_at timestamp with time zone NOT NULL DEFAULT clock_timestamp(),
  later_filters jsonb NOT NULL DEFAULT '{}'::jsonb,
  PRIMARY KEY (id),
  FOREIGN KEY (scope_id) REFERENCES scopes(id) ON DELETE CASCADE
);
CREATE INDEX saved_views_scope_id_idx ON saved_views USING btree (scope_id);
ALTER TABLE saved_views ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY browser ON saved_views AS RESTRICTIVE TO cairn_memory USING ((( SELECT caller.channel FROM caller()
    caller(credential_id, principal_id, org_id, name, kind, home_id, channel, client, signed_in_by, read_only, held_to,
    coordinator))) = 'browser'::text);
CREATE POLICY owner ON saved_views TO cairn_owner USING (true);
CREATE POLICY pin ON saved_views FOR UPDATE TO cairn_memory USING (may_change_view(scope_id, creator_id));
CREATE POLICY read ON saved_views FOR SELECT TO cairn_memory USING (scope_id = ANY ((( SELECT readable_scopes() AS
    readable_scopes))::bigint[]));
CREATE POLICY remove ON saved_views FOR DELETE TO cairn_memory USING (may_change_view(scope_id, creator_id));
CREATE POLICY save ON saved_views FOR INSERT TO cairn_memory WITH CHECK (role_in(scope_id) >= 'writer'::grant_role AND
    (shown_scope_id IS NULL OR role_in(shown_scope_id) IS NOT NULL));
GRANT DELETE, INSERT (scope_id, shown_scope_id, title, query, listing, is_pinned, later_filters), SELECT, UPDATE
    (is_pinned) ON TABLE saved_views TO cairn_memory;

CREATE FUNCTION may_change_view(kept_in bigint, creator bigint)
 RETURNS boolean
 LANGUAGE sql
 STABLE
RETURN (decides_in(kept_in) OR ((role_in(kept_in) >= 'writer'::grant_role) AND (creator = (caller()).principal_id)));
GRANT EXECUTE ON FUNCTION may_change_view TO cairn_memory;
