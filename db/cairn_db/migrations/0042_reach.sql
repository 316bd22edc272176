-- A search asks this about ten times, so the commonest case skips the roles that `access` works out.
-- The access table's test holds the two to the same answer.
CREATE OR REPLACE FUNCTION readable_scopes() RETURNS bigint[]
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
  within_id bigint := nullif(current_setting('cairn.within', true), '');
  me caller := caller();
  within scopes;
  personal bigint[] := CASE WHEN me.kind = 'user' AND me.home_id IS NOT NULL THEN ARRAY[me.home_id] ELSE '{}' END;
BEGIN
  IF within_id IS NOT NULL THEN
    SELECT * INTO within FROM scopes WHERE id = within_id;
    IF role_of(me, within) IS NULL THEN
      RETURN '{}';
    ELSIF me.home_id IS NULL OR me.home_id = ANY (within.lineage) THEN
      RETURN within.lineage;
    END IF;
    RETURN within.lineage || me.home_id;
  ELSIF me.held_to IS NOT NULL THEN
    RETURN ARRAY(SELECT scope_id FROM access());
  END IF;
  RETURN personal || ARRAY(
    SELECT DISTINCT unnest(s.lineage || CASE WHEN g.cascades THEN ARRAY(
      SELECT id FROM scopes WHERE owner_id IS NULL AND path > s.path || '/' AND path < s.path || '0'
    ) END)
    FROM grants g, LATERAL (SELECT lineage, path FROM scopes WHERE id = g.scope_id OFFSET 0) s
    WHERE g.principal_id = me.principal_id AND g.expires_at > statement_timestamp()
  );
END $$;
