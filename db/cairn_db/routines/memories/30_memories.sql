-- Memories, revisions, flags and events. A service writes only the columns that are granted at the end of this file.
-- The definers here stamp authors, move revision pointers, and write events, audit rows and the outbox.
-- Checks that read other rows run AFTER the row's policy, so they reveal nothing hidden.

-- How a revision is shown on every route, without its body. Approval belongs to one revision (promise 2).
CREATE FUNCTION shown(m memories, r revisions, moment timestamptz) RETURNS jsonb LANGUAGE sql STABLE
RETURN jsonb_strip_nulls(jsonb_build_object(
  'id', m.id, 'revision', r.number, 'latest_revision', m.latest_revision, 'scope', m.scope,
  'kind', r.kind, 'title', r.title, 'tags', r.tags, 'source', r.source, 'anchors', r.anchors,
  'review_by', r.review_by, 'status', m.status,
  'trust', CASE WHEN m.approvals ? r.number::text THEN 'approved'
                WHEN r.source <> '' THEN 'cited' ELSE 'unverified' END,
  'author', jsonb_build_object('name', r.author, 'via', r.via, 'client', r.client),
  'created_at', utc(m.created_at), 'updated_at', utc(m.updated_at),
  'pending_revision', CASE WHEN m.head_revision > m.approved_revision THEN m.head_revision END,
  'supersedes', m.supersedes[1],
  'supersedes_all', CASE WHEN cardinality(m.supersedes) > 1 THEN m.supersedes[:20] END,
  'supersedes_omitted', nullif(greatest(m.supersedes_count, cardinality(m.supersedes), 20) - 20, 0),
  'proposed', m.is_proposed, 'superseded_by', m.superseded_by, 'promoted_to', m.promoted_to,
  'ended_by', nullif(m.ended_by, ''), 'pinned', nullif(m.is_pinned, false),
  'enabled', nullif(m.enabled_revision = r.number, false),
  'task_state', CASE WHEN r.kind = 'task' AND moment >= now() THEN task_state(m.id) END,
  'flags', coalesce(m.flags -> r.number::text, '[]') || CASE
    WHEN r.review_by < (moment AT TIME ZONE 'UTC')::date THEN '[{"kind": "review_date", "count": 1}]'
    ELSE '[]'::jsonb END
)) || coalesce(m.approvals -> r.number::text, '{}');
GRANT EXECUTE ON FUNCTION shown TO cairn_memory, cairn_search, cairn_mirror;

-- With the parts that are too bulky for a hit.
CREATE FUNCTION shown_whole(m memories, r revisions, moment timestamptz) RETURNS jsonb LANGUAGE sql STABLE
RETURN shown(m, r, moment) || jsonb_strip_nulls(jsonb_build_object(
  'body', r.body, 'triggers', r.triggers,
  'spec', CASE WHEN r.spec ? 'depends_on' THEN readable_spec(r.scope_id, r.spec) ELSE r.spec END, 'files', r.files
));
GRANT EXECUTE ON FUNCTION shown_whole TO cairn_memory, cairn_mirror;

CREATE FUNCTION has_tags(held text[], wanted text[]) RETURNS boolean
LANGUAGE plpgsql IMMUTABLE SET search_path FROM CURRENT AS $$
BEGIN
  RETURN held @> wanted OR cardinality(held) > 0 AND
    ARRAY(SELECT tag_key(tag) FROM unnest(held) tag) @> ARRAY(SELECT tag_key(tag) FROM unnest(wanted) tag);
END $$;
GRANT EXECUTE ON FUNCTION has_tags TO cairn_memory, cairn_search;

-- Locks. A transaction takes all of its scopes first and in id order; any other order can deadlock.

CREATE FUNCTION add_scope_counters() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  INSERT INTO scope_counters (scope_id) VALUES (NEW.id);
  RETURN NULL;
END $$;
CREATE TRIGGER counters AFTER INSERT ON scopes FOR EACH ROW EXECUTE FUNCTION add_scope_counters();

-- A worker may still be busy with a deleted scope's memory, and then takes turns with its erasure.
CREATE FUNCTION lock_any_scopes(ids bigint[]) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
  PERFORM FROM scope_counters WHERE scope_id = ANY (ids) ORDER BY scope_id FOR NO KEY UPDATE;
  IF NOT FOUND THEN
    PERFORM FROM erasures WHERE scope_id = ANY (ids) ORDER BY scope_id FOR NO KEY UPDATE;
  END IF;
END $$;

-- Locks a memory's scope and a named one, where the caller can read them.
CREATE FUNCTION lock_scopes(of_memory uuid, also bigint DEFAULT NULL) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  PERFORM lock_any_scopes(ARRAY(
    SELECT id FROM unnest(ARRAY[(SELECT scope_id FROM memories WHERE id = of_memory), also]) id
    WHERE id IS NOT NULL AND role_in(id) IS NOT NULL
  ));
END $$;
GRANT EXECUTE ON FUNCTION lock_scopes TO cairn_memory;

-- Events

CREATE FUNCTION record_event(m memories, type text, revision int, at timestamptz) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
  me caller := caller();
  next_seq bigint;
BEGIN
  UPDATE scope_counters SET last_event = last_event + 1 WHERE scope_id = m.scope_id
  RETURNING last_event INTO next_seq;
  INSERT INTO events VALUES (
    m.scope_id, next_seq, m.id, m.key, type, revision, stamp(me), at,
    CASE WHEN type <> 'purged' THEN to_jsonb(m) END
  );
  INSERT INTO outbox (scope_id, seq) VALUES (m.scope_id, next_seq);
  PERFORM record_audit(me, m.scope_id, 'memory.' || type, m.id::text, jsonb_build_object(
    'revision', revision,
    'approved_via', CASE WHEN type = 'approved' THEN m.approvals -> revision::text ->> 'approved_via' END,
    'batch', CASE WHEN type = 'approved' THEN nullif(current_setting('cairn.batch', true), '') END
  ));
END $$;

-- Ends every change: derives all that follows from a memory's pointers, and records the event.
CREATE FUNCTION settle(settled uuid, type text, changed_revision int) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
  m memories;
  moment timestamptz := clock_timestamp();
BEGIN
  SELECT * INTO m FROM memories WHERE id = settled;
  IF type <> 'created' THEN
    -- Any writer can add to this list, so it is bounded, and what a maintainer had approved leads.
    SELECT coalesce((array_agg(id ORDER BY place, key))[:20], '{}'), count(*), coalesce(bool_or(place = 2), false)
    INTO m.supersedes, m.supersedes_count, m.is_proposed FROM (
      SELECT id, CASE trust WHEN 'approved' THEN 1 ELSE 3 END, key FROM memories
      WHERE scope_id = m.scope_id AND superseded_by = m.id
      UNION ALL
      SELECT memory_id, 2, NULL FROM reviews WHERE scope_id = m.scope_id AND successor_id = m.id AND state = 'open'
    ) earlier (id, place, key);
    SELECT coalesce(jsonb_object_agg(revision, kinds), '{}') INTO m.flags FROM (
      SELECT revision, jsonb_agg(jsonb_build_object('kind', kind, 'count', count) ORDER BY kind) kinds FROM (
        SELECT revision, kind, count(*) FROM flags
        WHERE scope_id = m.scope_id AND memory_id = m.id AND NOT is_resolved GROUP BY revision, kind
      ) by_kind GROUP BY revision
    ) by_revision;
    -- An edit keeps the words that others wrote, so their editor cannot call them their own.
    SELECT count(DISTINCT author_id) > 1 INTO m.has_coauthors FROM revisions
    WHERE scope_id = m.scope_id AND memory_id = m.id AND NOT m.approvals ? number::text;
    IF m.status = 'active' THEN
      m.ended_by := '';
    ELSIF type = m.status AND m.ended_by <> 'import' THEN
      m.ended_by := CASE WHEN type = 'promoted' AND m.scope <> 'personal' OR decides_in(m.scope_id)
                         THEN 'maintainer' ELSE 'writer' END;
    END IF;
  END IF;
  UPDATE memories SET
    served_revision = r.number, kind = r.kind, title = r.title, tags = r.tags, author = r.author,
    review_by = r.review_by, fingerprint = r.fingerprint,
    trust = CASE WHEN m.approved_revision IS NOT NULL THEN 'approved'
                 WHEN r.source <> '' THEN 'cited' ELSE 'unverified' END::trust,
    supersedes = m.supersedes, supersedes_count = m.supersedes_count, is_proposed = m.is_proposed, flags = m.flags,
    ended_by = m.ended_by, has_coauthors = m.has_coauthors,
    created_at = CASE WHEN type = 'created' THEN moment ELSE m.created_at END,
    updated_at = CASE WHEN type IN ('review_requested', 'review_rejected', 'request_withdrawn', 'flagged', 'flag_resolved')
                      THEN m.updated_at ELSE moment END
  FROM revisions r
  WHERE id = m.id
    AND (r.scope_id, r.memory_id, r.number) = (m.scope_id, m.id, coalesce(m.approved_revision, m.head_revision))
  RETURNING memories.* INTO m;
  PERFORM record_event(m, type, changed_revision, moment);
END $$;

-- Revisions

CREATE FUNCTION stamp_memory() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  NEW.scope := (SELECT path FROM scopes WHERE id = NEW.scope_id);
  RETURN NEW;
END $$;
CREATE TRIGGER stamp BEFORE INSERT ON memories FOR EACH ROW EXECUTE FUNCTION stamp_memory();

CREATE FUNCTION stamp_revision() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE me caller := caller();
BEGIN
  NEW.author_id := me.principal_id;
  NEW.author := me.name;
  NEW.via := me.channel;
  NEW.client := me.client;
  RETURN NEW;
END $$;
-- Only a promotion, made by a definer, arrives with an author.
CREATE TRIGGER stamp BEFORE INSERT ON revisions
  FOR EACH ROW WHEN (NEW.author_id IS NULL) EXECUTE FUNCTION stamp_revision();

CREATE FUNCTION add_revision() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  PERFORM lock_any_scopes(ARRAY[NEW.scope_id]);
  IF NEW.number > 1 THEN  -- fixing a rejected successor proposes the replacement again
    UPDATE reviews v SET is_owed = true FROM memories m
    WHERE m.id = NEW.memory_id AND m.status = 'rejected' AND v.scope_id = m.scope_id AND v.state = 'rejected'
      AND v.successor_id = m.id AND v.successor_revision = m.head_revision;
  END IF;
  UPDATE memories SET latest_revision = NEW.number, head_revision = NEW.number, status = 'active', status_reason = '',
    -- A rejected memory comes back under its new name, since another may have taken the old one.
    kind = CASE status WHEN 'rejected' THEN NEW.kind ELSE kind END, title = CASE status WHEN 'rejected' THEN NEW.title ELSE title END
  WHERE id = NEW.memory_id AND latest_revision = NEW.number - 1 AND status IN ('active', 'rejected');
  PERFORM require(FOUND, 'a revision follows the newest one of an active or rejected memory');
  IF NEW.number > 1 THEN
    PERFORM void_reviews(NEW.scope_id, NEW.memory_id);
  END IF;
  PERFORM settle(NEW.memory_id, CASE NEW.number WHEN 1 THEN 'created' ELSE 'revised' END, NEW.number);
  RETURN NULL;
END $$;
CREATE TRIGGER settle AFTER INSERT ON revisions FOR EACH ROW EXECUTE FUNCTION add_revision();

CREATE TRIGGER append_only BEFORE UPDATE OF
  scope_id, memory_id, number, title, body, kind, tags, source, anchors, review_by, triggers, spec, files,
  author_id, author, via, client
  ON revisions FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();

-- Status and pins

CREATE FUNCTION change_status() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  PERFORM lock_any_scopes(ARRAY[NEW.scope_id]);
  PERFORM require((OLD.status = 'active') <> (NEW.status = 'active'), 'a memory leaves active or returns to it');
  PERFORM require(NEW.superseded_by IS NULL OR NEW.status = 'superseded', 'only a superseded memory has a successor');
  PERFORM void_reviews(NEW.scope_id, NEW.id);
  PERFORM settle(NEW.id, CASE NEW.status WHEN 'active' THEN 'restored' ELSE NEW.status END, NEW.served_revision);
  IF NEW.superseded_by IS NOT NULL THEN
    PERFORM settle(NEW.superseded_by, 'linked', NULL);
  ELSIF OLD.superseded_by IS NOT NULL THEN
    PERFORM settle(OLD.superseded_by, 'unlinked', NULL);
  END IF;
  RETURN NULL;
END $$;
-- Depth 0 is a service's own statement; the definers settle for themselves.
CREATE TRIGGER settle AFTER UPDATE OF status, status_reason, superseded_by, promoted_to, ended_by ON memories
  FOR EACH ROW WHEN (pg_trigger_depth() = 0 AND (
    (OLD.status, OLD.status_reason, OLD.superseded_by, OLD.promoted_to, OLD.ended_by)
    IS DISTINCT FROM (NEW.status, NEW.status_reason, NEW.superseded_by, NEW.promoted_to, NEW.ended_by)
  )) EXECUTE FUNCTION change_status();

-- For a definer, as `change_status` is for a service.
CREATE FUNCTION restore_memory(m memories) RETURNS void LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
  UPDATE memories SET status = 'active', status_reason = '', superseded_by = NULL WHERE id = m.id;
  PERFORM void_reviews(m.scope_id, m.id);
  PERFORM settle(m.id, 'restored', m.served_revision);
  IF m.superseded_by IS NOT NULL THEN
    PERFORM settle(m.superseded_by, 'unlinked', NULL);
  END IF;
END $$;

-- A maintainer pins an approved memory into every brief. The pin ends with the approval, or with the memory.
CREATE FUNCTION pin_memory(pinned uuid, revision int, wanted boolean) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  PERFORM lock_scopes(pinned);
  UPDATE memories SET is_pinned = wanted
  WHERE id = pinned AND status = 'active' AND approved_revision = revision AND is_pinned <> wanted
    AND decides_in(scope_id);  -- promise 1
  IF NOT FOUND THEN
    RETURN false;
  END IF;
  PERFORM settle(pinned, CASE WHEN wanted THEN 'pinned' ELSE 'unpinned' END, revision);
  RETURN true;
END $$;
GRANT EXECUTE ON FUNCTION pin_memory TO cairn_memory;

CREATE FUNCTION end_pin() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  NEW.is_pinned := false;
  RETURN NEW;
END $$;
CREATE TRIGGER end_pin BEFORE UPDATE OF status, approved_revision ON memories FOR EACH ROW
  WHEN (NEW.is_pinned AND (NEW.status <> 'active' OR NEW.approved_revision IS NULL)) EXECUTE FUNCTION end_pin();

-- Whether the served revision may be installed, run on a schedule or resolved. No token can make this true.
CREATE FUNCTION acts(m memories) RETURNS boolean LANGUAGE sql IMMUTABLE
RETURN m.status = 'active' AND (m.served_revision = coalesce(m.approved_revision, m.enabled_revision)) IS TRUE
       AND NOT (m.is_suspended AND m.kind = 'task');  -- even approved, a schedule runs as its creator
GRANT EXECUTE ON FUNCTION acts TO cairn_memory;

-- Personal memories have no reviews, so their owner's browser stands in for one.
CREATE FUNCTION enable_memory(enabled uuid, revision int) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE me caller := caller();
BEGIN
  PERFORM lock_scopes(enabled);
  UPDATE memories SET enabled_revision = revision, is_suspended = false, awaits_id = NULL
  WHERE id = enabled AND scope = 'personal' AND scope_id = me.home_id AND me.channel = 'browser'
    AND status = 'active' AND served_revision = revision AND enabled_revision IS DISTINCT FROM revision;
  IF FOUND THEN
    IF requires_passkeys(me.org_id) THEN
      PERFORM demand_warrant('{"act": "enable"}', enabled, revision);
    END IF;
    PERFORM settle(enabled, 'enabled', revision);
  END IF;
END $$;
GRANT EXECUTE ON FUNCTION enable_memory TO cairn_memory;

-- A token may restore a personal memory, and must not thereby make it act again.
CREATE FUNCTION end_enabling() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  NEW.enabled_revision := NULL;
  RETURN NEW;
END $$;
CREATE TRIGGER end_enabling BEFORE UPDATE OF status ON memories FOR EACH ROW
  WHEN (NEW.enabled_revision IS NOT NULL AND NEW.status <> 'active') EXECUTE FUNCTION end_enabling();

-- Names

CREATE FUNCTION is_name_taken(m memories, wanted_kind text, wanted_title text) RETURNS boolean LANGUAGE sql STABLE
RETURN EXISTS (
  SELECT FROM memories
  WHERE (scope_id, kind, lower(title)) = (m.scope_id, wanted_kind, lower(wanted_title)) AND id <> m.id
    AND kind IN ('skill', 'table', 'secret') AND status = 'active'
);

-- The index covers only names in force. An edit that no maintainer could approve is refused now, for its author's sake.
CREATE FUNCTION check_proposed_name() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  IF (SELECT is_name_taken(m, NEW.kind, NEW.title) FROM memories m WHERE id = NEW.memory_id) THEN
    RAISE unique_violation USING CONSTRAINT = 'memories_by_name';
  END IF;
  RETURN NULL;
END $$;
CREATE TRIGGER name AFTER INSERT ON revisions FOR EACH ROW
  WHEN (NEW.number > 1 AND NEW.kind IN ('skill', 'table', 'secret')) EXECUTE FUNCTION check_proposed_name();

-- Flags

-- A principal has one open flag on a revision, and a further reason joins it. The flag then takes a new id, so that
-- a maintainer's open page resolves no words that it did not show.
CREATE FUNCTION stamp_flag() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
  me caller := caller();
  gap constant text := E'\n\n';
  held flags;
BEGIN
  NEW.flagged_by := stamp(me);
  IF role_in(NEW.scope_id) IS NULL OR me.read_only THEN
    RETURN NEW;  -- for the policy to refuse
  END IF;
  PERFORM lock_any_scopes(ARRAY[NEW.scope_id]);
  SELECT * INTO held FROM flags WHERE NOT is_resolved
    AND (scope_id, memory_id, revision, flagged_by ->> 'name') = (NEW.scope_id, NEW.memory_id, NEW.revision, me.name);
  IF NOT FOUND THEN
    RETURN NEW;
  END IF;
  IF strpos(gap || held.reason || gap, gap || NEW.reason || gap) = 0 THEN
    UPDATE flags SET id = NEW.id, reason = reason || gap || NEW.reason WHERE id = held.id;
    UPDATE links SET flag_id = NEW.id WHERE flag_id = held.id AND (memory_id = held.memory_id OR other_id = held.memory_id);
    held.id := NEW.id;
  END IF;
  -- Or an anchor that holds again would clear a reader's words too.
  UPDATE flags SET kind = 'reader' WHERE id = held.id AND kind <> NEW.kind AND NEW.kind = 'reader';
  RETURN NULL;
END $$;
-- Only a promotion's copy arrives stamped.
CREATE TRIGGER stamp BEFORE INSERT ON flags
  FOR EACH ROW WHEN (NEW.flagged_by IS NULL) EXECUTE FUNCTION stamp_flag();

CREATE FUNCTION change_flag() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  PERFORM lock_any_scopes(ARRAY[NEW.scope_id]);
  PERFORM settle(NEW.memory_id, CASE WHEN NEW.is_resolved THEN 'flag_resolved' ELSE 'flagged' END, NEW.revision);
  RETURN NULL;
END $$;
CREATE TRIGGER settle AFTER INSERT OR UPDATE OF is_resolved, kind ON flags FOR EACH ROW EXECUTE FUNCTION change_flag();

-- An anchor's flag is a machine's claim, so its raiser or any writer may take it back once the anchor holds.
CREATE FUNCTION clear_anchor_flags(checked uuid, of_revision int) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  PERFORM lock_scopes(checked);
  UPDATE flags f SET is_resolved = true FROM memories m
  WHERE m.id = checked AND role_in(m.scope_id) IS NOT NULL AND NOT (caller()).read_only
    AND (role_in(m.scope_id) >= 'writer' OR f.flagged_by ->> 'name' = (caller()).name)
    AND (f.scope_id, f.memory_id, f.revision, f.kind) = (m.scope_id, m.id, of_revision, 'anchor') AND NOT f.is_resolved;
END $$;
GRANT EXECUTE ON FUNCTION clear_anchor_flags TO cairn_memory;

-- The cap on an organization's storage

CREATE FUNCTION revision_bytes(r revisions) RETURNS bigint LANGUAGE sql STABLE
RETURN octet_length(r.body)::bigint + octet_length(r.title) + octet_length(r.source)
       + octet_length(array_to_string(r.tags || r.anchors, '')) + octet_length(concat(r.triggers, r.spec, r.files));
GRANT EXECUTE ON FUNCTION revision_bytes TO cairn_memory;

CREATE FUNCTION count_revision() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  IF TG_OP = 'DELETE' THEN
    UPDATE scope_sizes SET bytes = bytes - revision_bytes(OLD) WHERE scope_id = OLD.scope_id;
  ELSE
    INSERT INTO scope_sizes AS s SELECT id, org_id, revision_bytes(NEW) FROM scopes WHERE id = NEW.scope_id
    ON CONFLICT (scope_id) DO UPDATE SET bytes = s.bytes + excluded.bytes;
  END IF;
  RETURN NULL;
END $$;
CREATE TRIGGER size AFTER INSERT OR DELETE ON revisions FOR EACH ROW EXECUTE FUNCTION count_revision();

CREATE FUNCTION require_room_for(added bigint) RETURNS void LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE cap bigint := (SELECT org_bytes FROM storage_cap);
BEGIN
  IF cap > 0 THEN
    IF added + (SELECT coalesce(sum(bytes), 0) FROM scope_sizes WHERE org_id = (SELECT org_id FROM caller())) > cap THEN
      RAISE SQLSTATE 'CA002' USING MESSAGE = 'the organization is full';
    END IF;
  END IF;
END $$;

-- A retry inserts nothing, so it still gets its first result. Writes to different scopes at one moment may each take
-- the last room. A promotion's copy has its author already, and passes: a full organization can still decide reviews.
CREATE FUNCTION require_room() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  PERFORM require_room_for(revision_bytes(NEW));
  RETURN NEW;
END $$;
CREATE TRIGGER cap BEFORE INSERT ON revisions FOR EACH ROW WHEN (NEW.author_id IS NULL) EXECUTE FUNCTION require_room();

CREATE POLICY announce ON storage_cap TO cairn_memory USING (true);
GRANT SELECT (org_bytes), UPDATE (org_bytes) ON storage_cap TO cairn_memory;

-- Access

-- Reading (promises 3 and 4). "= ANY" lets a scan use its scope index. Tables reached by key take
-- "IN", or the planner probes the index once for each of a wide reader's scopes.
GRANT SELECT ON scope_counters, memories, revisions TO cairn_memory, cairn_search;
GRANT SELECT ON flags, events TO cairn_memory;
CREATE POLICY read ON scope_counters FOR SELECT TO cairn_memory, cairn_search
  USING (scope_id = ANY ((SELECT readable_scopes())::bigint[]));
CREATE POLICY read ON memories FOR SELECT TO cairn_memory, cairn_search
  USING (scope_id IN (SELECT unnest(readable_scopes())));
CREATE POLICY read ON revisions FOR SELECT TO cairn_memory, cairn_search
  USING (scope_id IN (SELECT unnest(readable_scopes())));
CREATE POLICY read ON flags FOR SELECT TO cairn_memory USING (scope_id IN (SELECT unnest(readable_scopes())));
CREATE POLICY read ON events FOR SELECT TO cairn_memory USING (scope_id IN (SELECT unnest(readable_scopes())));

-- Proposing: any writer, in their own name.
GRANT INSERT (scope_id) ON memories TO cairn_memory;
GRANT INSERT (scope_id, memory_id, number, title, body, kind, tags, source, anchors, review_by, triggers, spec,
              files, fingerprint, request_key, terms, term_counts, length) ON revisions TO cairn_memory;
GRANT INSERT (scope_id, memory_id, revision, kind, reason) ON flags TO cairn_memory;
CREATE POLICY propose ON memories FOR INSERT TO cairn_memory WITH CHECK (role_in(scope_id) >= 'writer');
CREATE POLICY propose ON revisions FOR INSERT TO cairn_memory WITH CHECK (role_in(scope_id) >= 'writer');
CREATE POLICY propose ON flags FOR INSERT TO cairn_memory
  WITH CHECK (role_in(scope_id) IS NOT NULL AND NOT (caller()).read_only);

-- Deciding: only a maintainer's browser changes what was approved, or undoes a decision (promise 1).
GRANT UPDATE (status, status_reason, superseded_by, promoted_to, ended_by) ON memories TO cairn_memory;
GRANT UPDATE (is_resolved) ON flags TO cairn_memory;
CREATE POLICY decide ON memories FOR UPDATE TO cairn_memory
  USING (role_in(scope_id) >= 'writer' AND (
    scope = 'personal' OR (approved_revision IS NULL AND status = 'active') OR decides_in(scope_id)
  ))
  WITH CHECK (
    (status IN ('active', 'retired', 'superseded') AND promoted_to IS NULL)
    OR (status = 'promoted' AND scope = 'personal')
  );
CREATE POLICY decide ON flags FOR UPDATE TO cairn_memory
  USING (NOT is_resolved AND (decides_in(scope_id) OR (
    role_in(scope_id) = 'writer' AND scope_id = (SELECT home_id FROM caller() WHERE kind = 'user')
  )))
  WITH CHECK (is_resolved);

-- The relay reads ids, never text.
GRANT SELECT, DELETE ON outbox TO cairn_memory;
GRANT UPDATE (traceparent) ON outbox TO cairn_memory;  -- FOR UPDATE SKIP LOCKED needs some column
CREATE POLICY relay ON outbox TO cairn_memory USING (true);
