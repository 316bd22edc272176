-- Text that was deleted, and that PostgreSQL's files still hold. A row goes when they have been rewritten.
CREATE TABLE scrubs (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  org_id bigint NOT NULL,
  scope_id bigint NOT NULL,
  scope text NOT NULL,
  after_mirrored bigint,  -- an event that the scope's mirrors must pass first: until then they keep a file's name
  deleted_at timestamptz NOT NULL DEFAULT now()
);

-- Earlier releases left that to a command, and kept no note of whether it was run.
INSERT INTO scrubs (org_id, scope_id, scope)
SELECT org_id, scope_id, scope FROM erasures
UNION ALL
(SELECT org_id, org_id, split_part(scope, '/', 1) FROM audit
 WHERE action IN ('memory.purged', 'scope.deleted', 'questions.dropped') LIMIT 1);

-- Text is no longer sampled for the planner's statistics, so the samples that were taken must go. Giving a column its
-- own type again drops them, rewrites no table, and needs no superuser.
DO $$
DECLARE command text;
BEGIN
  FOR command IN
    SELECT format('ALTER TABLE %s ALTER %I TYPE %s', attrelid::regclass, attname, format_type(atttypid, atttypmod))
           || CASE WHEN attcollation <> 0 THEN ' COLLATE ' || attcollation::regcollation ELSE '' END
    FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
    WHERE relnamespace = 'cairn'::regnamespace AND relkind = 'r' AND reltuples >= 0 AND holds_text(attrelid, attname, atttypid)
  LOOP
    BEGIN
      EXECUTE command;
    EXCEPTION WHEN feature_not_supported THEN
      NULL;  -- the operator's own view or policy names the column
    END;
  END LOOP;
END $$;
