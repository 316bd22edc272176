-- A maintainer pins an approved memory into every brief. The pin ends with the approval, or with the memory.

ALTER TABLE memories ADD is_pinned boolean NOT NULL DEFAULT false;

CREATE OR REPLACE FUNCTION shown(m memories, r revisions, moment timestamptz) RETURNS jsonb LANGUAGE sql STABLE
RETURN card(m, r, moment) || jsonb_strip_nulls(jsonb_build_object(
  'supersedes_all', CASE WHEN cardinality(m.supersedes) > 20 THEN m.supersedes[:20] END,
  'supersedes_omitted', nullif(greatest(m.supersedes_count, cardinality(m.supersedes), 20) - 20, 0),
  'ended_by', nullif(m.ended_by, ''), 'pinned', nullif(m.is_pinned, false)
));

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

-- step: index
-- For the news in a brief.
CREATE INDEX CONCURRENTLY reviews_by_closing ON reviews (scope_id, decided_at) WHERE state <> 'open';
