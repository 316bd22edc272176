-- The memories of these scopes, or of all, that wait for a model's vectors or for their passages.
CREATE FUNCTION embedding_backlog(model int, scope_ids bigint[]) RETURNS bigint
LANGUAGE sql STABLE SET search_path FROM CURRENT AS $$
  SELECT count(*) FROM memories m
  WHERE model IS NOT NULL AND (scope_ids IS NULL OR scope_id = ANY (scope_ids))
    AND (NOT EXISTS (SELECT FROM vectors WHERE memory_key = m.key AND model_id = model) OR m.key IN (SELECT memory_key FROM uncut))
    AND NOT EXISTS (SELECT FROM dead_letters WHERE memory_id = m.id AND consumer = embedding_consumer(model))
$$;
