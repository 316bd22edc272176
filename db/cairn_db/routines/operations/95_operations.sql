-- A full disk. `cairn up` sees it coming, and sets cairn.disk, so that the last room is kept for PostgreSQL's log.
-- Only what adds bulk is refused: reads, sign-ins, revocations and deletions go on.

CREATE FUNCTION refuse_for_room() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  RAISE disk_full;
END $$;
CREATE TRIGGER disk BEFORE INSERT ON revisions FOR EACH STATEMENT
  WHEN (current_setting('cairn.disk', true) = 'full') EXECUTE FUNCTION refuse_for_room();
CREATE TRIGGER disk BEFORE INSERT ON task_notes FOR EACH STATEMENT
  WHEN (current_setting('cairn.disk', true) = 'full') EXECUTE FUNCTION refuse_for_room();
CREATE TRIGGER disk BEFORE INSERT ON evidence FOR EACH STATEMENT
  WHEN (current_setting('cairn.disk', true) = 'full') EXECUTE FUNCTION refuse_for_room();
CREATE TRIGGER disk BEFORE INSERT ON passages FOR EACH STATEMENT
  WHEN (current_setting('cairn.disk', true) = 'full') EXECUTE FUNCTION refuse_for_room();
CREATE TRIGGER disk BEFORE INSERT ON vectors FOR EACH STATEMENT
  WHEN (current_setting('cairn.disk', true) = 'full') EXECUTE FUNCTION refuse_for_room();
CREATE TRIGGER disk BEFORE INSERT ON table_rows FOR EACH STATEMENT
  WHEN (current_setting('cairn.disk', true) = 'full') EXECUTE FUNCTION refuse_for_room();
CREATE TRIGGER disk BEFORE INSERT ON table_upload_parts FOR EACH STATEMENT
  WHEN (current_setting('cairn.disk', true) = 'full') EXECUTE FUNCTION refuse_for_room();

-- SQL cannot ask how much room there is. So this spills 2 MB to a temporary file, which needs no right and no log.
CREATE FUNCTION disk_has_room() RETURNS boolean LANGUAGE plpgsql SET work_mem = '64kB' AS $$
BEGIN
  PERFORM count(*) FROM unnest(array_fill(repeat('x', 8000), ARRAY[256]));
  RETURN true;
EXCEPTION
  WHEN disk_full THEN RETURN false;
  WHEN configuration_limit_exceeded THEN RETURN true;  -- temp_file_limit, which says nothing of the disk
END $$;
GRANT EXECUTE ON FUNCTION disk_has_room TO cairn_memory;

-- Search terms that a migration left to rebuild. The embedder reads every revision already.

CREATE FUNCTION finish_terms(made_by int) RETURNS void LANGUAGE sql SECURITY DEFINER SET search_path FROM CURRENT AS $$
  UPDATE analyzer SET version = made_by WHERE version <> made_by
$$;
GRANT EXECUTE ON FUNCTION replace_terms, finish_terms TO cairn_embedder;
