-- One index for every filter of a search, so that listing what passes costs as much as there is to list.

-- Hashed with the scope, so that a lookup never touches another scope's entries, and the index holds no tag.
CREATE FUNCTION facet_keys(scope_id bigint, facet text, held text[]) RETURNS bigint[]
LANGUAGE plpgsql IMMUTABLE SET search_path FROM CURRENT AS $$
DECLARE
  keys bigint[] := '{}';
  one text;
BEGIN
  FOREACH one IN ARRAY coalesce(array_remove(held, NULL), '{}') LOOP
    keys := keys || hashtextextended(
      facet || ' ' || CASE facet WHEN 'tag' THEN tag_key(one) ELSE one COLLATE "C" END, scope_id
    );
  END LOOP;
  RETURN keys;
END $$;

CREATE FUNCTION facets(scope_id bigint, kind text, level trust, author text, tags text[]) RETURNS bigint[]
LANGUAGE plpgsql IMMUTABLE SET search_path FROM CURRENT AS $$
BEGIN
  RETURN facet_keys(scope_id, 'kind', ARRAY[kind]) || facet_keys(scope_id, 'trust', ARRAY[level::text])
      || facet_keys(scope_id, 'author', ARRAY[author]) || facet_keys(scope_id, 'tag', tags);
END $$;
GRANT EXECUTE ON FUNCTION facet_keys, facets TO cairn_memory;

-- The readable memories that pass, as `passes_filter` in search's queries judges them. Row-level security would
-- keep the caller's own statement from using the index.
CREATE FUNCTION readable_passing(min_trust trust, or_own boolean, kinds text[], tags text[], most int)
RETURNS SETOF bigint LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE held constant text := 'facets(scope_id, kind, trust, author, tags)';
BEGIN
  RETURN QUERY EXECUTE format(
    'SELECT key FROM unnest(readable_scopes()) s (id), LATERAL (
       SELECT key, scope_id FROM memories WHERE %s OFFSET 0
     ) m WHERE scope_id = s.id LIMIT $5',
    concat_ws(' AND ', 'true',
      CASE WHEN min_trust > 'unverified'
           THEN held || ' && (facet_keys(s.id, ''trust'', $1) || facet_keys(s.id, ''author'', $2))' END,
      CASE WHEN kinds <> '{}' THEN held || ' && facet_keys(s.id, ''kind'', $3)' END,
      CASE WHEN tags <> '{}' THEN held || ' @> facet_keys(s.id, ''tag'', $4)' END)
  ) USING enum_range(min_trust, NULL)::text[], ARRAY(SELECT name FROM caller() WHERE or_own), kinds, tags, most;
END $$;
GRANT EXECUTE ON FUNCTION readable_passing TO cairn_search;

-- step: index
CREATE INDEX CONCURRENTLY memories_by_facet ON memories USING gin (facets(scope_id, kind, trust, author, tags))
WITH (fastupdate = off);
