-- The skills that may be installed. It runs as its caller, under the policies on `memories`.
CREATE FUNCTION acting_skills() RETURNS SETOF memories LANGUAGE sql STABLE
BEGIN ATOMIC
  SELECT * FROM memories m
  WHERE scope_id = ANY ((SELECT readable_scopes())::bigint[]) AND kind = 'skill' AND status = 'active' AND acts(m);
END;
GRANT EXECUTE ON FUNCTION acting_skills, acts TO cairn_memory, cairn_search;
