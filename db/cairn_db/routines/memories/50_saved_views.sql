-- Saved views. A view holds a question and never its answer, so each viewer sees only what they may read.

CREATE FUNCTION may_change_view(kept_in bigint, creator bigint) RETURNS boolean LANGUAGE sql STABLE
RETURN decides_in(kept_in) OR (role_in(kept_in) >= 'writer' AND creator = (caller()).principal_id);
GRANT EXECUTE ON FUNCTION may_change_view TO cairn_memory;

GRANT SELECT, DELETE, UPDATE (is_pinned), INSERT (scope_id, shown_scope_id, title, query, listing, later_filters, is_pinned)
  ON saved_views TO cairn_memory;

-- A title is unreviewed text, so no token reads or writes one.
CREATE POLICY browser ON saved_views AS RESTRICTIVE TO cairn_memory USING ((SELECT channel FROM caller()) = 'browser');
CREATE POLICY read ON saved_views FOR SELECT TO cairn_memory  -- promise 4
  USING (scope_id = ANY ((SELECT readable_scopes())::bigint[]));
CREATE POLICY save ON saved_views FOR INSERT TO cairn_memory
  WITH CHECK (role_in(scope_id) >= 'writer' AND (shown_scope_id IS NULL OR role_in(shown_scope_id) IS NOT NULL));
CREATE POLICY pin ON saved_views FOR UPDATE TO cairn_memory USING (may_change_view(scope_id, creator_id));
CREATE POLICY remove ON saved_views FOR DELETE TO cairn_memory USING (may_change_view(scope_id, creator_id));
