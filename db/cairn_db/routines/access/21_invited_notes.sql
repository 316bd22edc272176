-- What was written through an invitation. Until a person has a way in of their own, all that is in their name came that
-- way, so nothing needs marking before then. A suspended note can still be read and found, like anybody's unreviewed one.

-- Whatever acts or is sent because it is theirs: personal notes, unreviewed shared ones, and their schedules.
CREATE FUNCTION suspend_notes(person principals, made_before timestamptz) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
  places bigint[] := ARRAY(
    SELECT id FROM scopes s
    WHERE org_id = person.org_id AND (id = person.home_id OR owner_id IS NULL AND (
      standing_role(person.id, s) >= 'writer' OR EXISTS (
        SELECT FROM memories WHERE facets(scope_id, kind, trust, author, tags) && facet_keys(s.id, 'author', ARRAY[person.name])
      )
    ))
  );
  schedules uuid[];
BEGIN
  PERFORM lock_any_scopes(places);  -- so a write that is under way is either seen here or refused
  schedules := ARRAY(
    SELECT t.memory_id FROM tasks t
    WHERE creator_id = person.id
      AND EXISTS (SELECT FROM revisions WHERE (scope_id, memory_id) = (t.scope_id, t.memory_id) AND spec ? 'schedule')
  );
  UPDATE memories SET is_suspended = true, awaits_id = person.id, enabled_revision = NULL
  WHERE created_at < coalesce(made_before, 'infinity') AND id = ANY (schedules || ARRAY(
    SELECT m.id FROM unnest(places) s (id), LATERAL (
      SELECT * FROM memories
      WHERE facets(scope_id, kind, trust, author, tags) && facet_keys(s.id, 'author', ARRAY[person.name]) OFFSET 0
    ) m
    WHERE (m.scope_id, m.author) = (s.id, person.name) AND m.approved_revision IS NULL AND m.awaits_id IS NULL
  ));
END $$;

CREATE FUNCTION suspend_invited_notes() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  PERFORM suspend_notes(NEW, NULL);
  RETURN NULL;
END $$;
CREATE TRIGGER suspend_notes AFTER UPDATE OF has_own_way_in ON principals FOR EACH ROW
  WHEN (NEW.was_invited AND NEW.has_own_way_in AND NOT OLD.has_own_way_in) EXECUTE FUNCTION suspend_invited_notes();

-- Only the person is given a title, and only where they still read.
CREATE FUNCTION suspended_notes_of(person bigint) RETURNS TABLE (id uuid, title text, created_at timestamptz)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  RETURN QUERY
  SELECT m.id, CASE WHEN role_in(m.scope_id) IS NOT NULL THEN m.title ELSE '' END, m.created_at FROM memories m
  WHERE m.awaits_id = person AND m.status = 'active' AND (m.approved_revision IS NULL OR m.kind = 'task');
END $$;
GRANT EXECUTE ON FUNCTION suspended_notes_of TO cairn_identity;

-- A personal note that is not theirs is retired. A shared one is the team's to end, and only stays nobody's own.
CREATE FUNCTION settle_suspended_note(settled uuid, is_theirs boolean) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
  PERFORM lock_any_scopes(ARRAY(SELECT scope_id FROM memories WHERE id = settled));
  UPDATE memories SET is_suspended = NOT is_theirs, awaits_id = NULL WHERE id = settled;
  UPDATE memories SET status = 'retired', status_reason = 'Someone else wrote it, through the invitation.'
  WHERE id = settled AND scope = 'personal' AND status = 'active' AND NOT is_theirs;
END $$;
