-- Tiles. Like a saved view, a tile holds a question and never its answer.

GRANT SELECT, DELETE, UPDATE (place, wide), INSERT (scope_id, data_scope_id, title, shape, query, place, wide)
  ON tiles TO cairn_memory;

CREATE POLICY read ON tiles FOR SELECT TO cairn_memory  -- promise 4
  USING (scope_id = ANY ((SELECT readable_scopes())::bigint[]));
CREATE POLICY pin ON tiles FOR INSERT TO cairn_memory
  WITH CHECK (role_in(scope_id) >= 'writer' AND (data_scope_id IS NULL OR role_in(data_scope_id) IS NOT NULL));
CREATE POLICY arrange ON tiles FOR UPDATE TO cairn_memory USING (role_in(scope_id) >= 'writer');
CREATE POLICY unpin ON tiles FOR DELETE TO cairn_memory USING (may_change_view(scope_id, creator_id));

CREATE FUNCTION audit_tile() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  PERFORM record_audit(caller(), coalesce(NEW.scope_id, OLD.scope_id),
                       CASE TG_OP WHEN 'INSERT' THEN 'tile.pinned' ELSE 'tile.unpinned' END, coalesce(NEW.id, OLD.id)::text);
  RETURN NULL;
END $$;
CREATE TRIGGER audit AFTER INSERT OR DELETE ON tiles FOR EACH ROW EXECUTE FUNCTION audit_tile();
