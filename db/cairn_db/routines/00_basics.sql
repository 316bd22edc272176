-- Functions that read no table. This file is also applied before new migrations, so a default, a check, a generated
-- column or an index may call them. A function that a table calls is never dropped, so all of these say OR REPLACE.

CREATE OR REPLACE FUNCTION utc(moment timestamptz) RETURNS text LANGUAGE sql STABLE
RETURN to_char(moment AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"');
GRANT EXECUTE ON FUNCTION utc
  TO cairn_identity, cairn_memory, cairn_search, cairn_embedder, cairn_mirror, cairn_comparer, cairn_notifier;

CREATE OR REPLACE FUNCTION require(holds boolean, rule text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  IF holds IS NOT TRUE THEN
    RAISE check_violation USING MESSAGE = rule;
  END IF;
END $$;

CREATE OR REPLACE FUNCTION digest_of(anything jsonb) RETURNS text LANGUAGE sql IMMUTABLE
RETURN encode(sha256(convert_to(anything::text, 'UTF8')), 'hex');

CREATE OR REPLACE FUNCTION opening(body text, chars int) RETURNS text LANGUAGE sql IMMUTABLE
RETURN substr(body, 1, chars) || CASE WHEN substr(body, chars + 1, 1) <> '' THEN '…' ELSE '' END;
GRANT EXECUTE ON FUNCTION opening TO cairn_memory, cairn_search, cairn_mirror;

-- Whether a column may hold what someone wrote, or a vector made from it. Those named here hold ids or a fixed few
-- words, and the planner needs their statistics.
CREATE OR REPLACE FUNCTION holds_text(relation oid, field name, type oid) RETURNS boolean LANGUAGE sql STABLE
RETURN format_type(type, NULL) ~ '^(text|character.*|jsonb?|bytea|bit varying|(.+\.)?(halfvec|\w*vector))(\[\])?$'
  AND field::text !~ '^(action|author|consumer|kind|origin|scope|status|type|fingerprint|request_key|key_id|\w+_hash)$'
  AND (field::text, type) <> ('state', 'text'::regtype)
  AND (SELECT relname::text || '.' || field::text FROM pg_class WHERE oid = relation) !~ '^(scopes\.path$|audit\.|principals\.)';

-- The results of the rest are stored, in a column or an index. If one changes, a migration must rebuild that.

-- A section's headings can be longer than an index entry.
CREATE OR REPLACE FUNCTION section_key(section text) RETURNS bigint LANGUAGE sql IMMUTABLE
RETURN hashtextextended(section COLLATE "C", 0);

-- Tags are kept as written, and compared without their case, their compatibility forms or a leading #.
CREATE OR REPLACE FUNCTION tag_key(tag text) RETURNS text LANGUAGE sql IMMUTABLE
RETURN lower(regexp_replace(normalize(tag, NFKC), '^#+(?=.)', '') COLLATE pg_c_utf8) COLLATE "C";
GRANT EXECUTE ON FUNCTION tag_key TO cairn_memory, cairn_search;

-- Hashed with the scope, so that a lookup never touches another scope's entries, and the index holds no tag.
CREATE OR REPLACE FUNCTION facet_keys(scope_id bigint, facet text, held text[]) RETURNS bigint[]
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
GRANT EXECUTE ON FUNCTION facet_keys TO cairn_memory;

CREATE OR REPLACE FUNCTION facets(scope_id bigint, kind text, level trust, author text, tags text[]) RETURNS bigint[]
LANGUAGE plpgsql IMMUTABLE SET search_path FROM CURRENT AS $$
BEGIN
  RETURN facet_keys(scope_id, 'kind', ARRAY[kind]) || facet_keys(scope_id, 'trust', ARRAY[level::text])
      || facet_keys(scope_id, 'author', ARRAY[author]) || facet_keys(scope_id, 'tag', tags);
END $$;
GRANT EXECUTE ON FUNCTION facets TO cairn_memory;
