-- Today's schema, for reading. `make schema` generates it from db/cairn_db/migrations.

-- A lease only saves work: consumers are correct without one, so a crash may lose the table's rows.
CREATE UNLOGGED TABLE leases (
  name text NOT NULL,
  holder uuid NOT NULL,
  expires_at timestamp with time zone NOT NULL,
  PRIMARY KEY (name)
);
ALTER TABLE leases ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY comparer ON leases TO cairn_comparer USING (name ~~ 'comparer:%'::text);
CREATE POLICY embedder ON leases TO cairn_embedder USING (name ~~ 'embedder:%'::text);
CREATE POLICY mirror ON leases TO cairn_mirror USING (name ~~ 'mirror:%'::text);
CREATE POLICY notifier ON leases TO cairn_notifier USING (name ~~ 'notifier:%'::text);
CREATE POLICY owner ON leases TO cairn_owner USING (true);
GRANT DELETE, INSERT, SELECT, UPDATE ON TABLE leases TO cairn_comparer, cairn_embedder, cairn_mirror, cairn_notifier;

-- No foreign key to scopes, here or in the cursors: a deleted scope's files must still leave the tree.
CREATE TABLE mirrors (
  id bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
  org_id bigint NOT NULL,
  scope_id bigint NOT NULL,
  scope text NOT NULL,
  descendants boolean NOT NULL,
  remote text NOT NULL,  -- never holds a credential
  ssh_key text NOT NULL,  -- the name of a file among the mirror's secrets
  head text,  -- where Cairn left the branch: '' for no branch, null to take it as it is found
  pushed_at timestamp with time zone,
  error text NOT NULL DEFAULT ''::text,
  is_stopped boolean NOT NULL DEFAULT false,
  removed_at timestamp with time zone,  -- the row stays, so that a purge can name the remote
  seen_at timestamp with time zone NOT NULL DEFAULT '-infinity'::timestamp with time zone,
  recent_pushes timestamp with time zone[] NOT NULL DEFAULT '{}'::timestamp with time zone[],
  PRIMARY KEY (id),
  CHECK (scope <> 'personal'::text)
) WITH (fillfactor=50);
CREATE UNIQUE INDEX mirrors_remote ON mirrors USING btree (remote) WHERE removed_at IS NULL;
CREATE TRIGGER forget AFTER UPDATE OF removed_at ON mirrors FOR EACH ROW EXECUTE FUNCTION forget_mirror();
ALTER TABLE mirrors ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY mirror ON mirrors TO cairn_mirror USING (true);
CREATE POLICY owner ON mirrors TO cairn_owner USING (true);
GRANT SELECT, UPDATE (head, pushed_at, error, is_stopped, seen_at, recent_pushes) ON TABLE mirrors TO cairn_mirror;

CREATE TABLE mirror_cursors (
  mirror_id bigint NOT NULL,
  scope_id bigint NOT NULL,
  scope text NOT NULL,
  seq bigint NOT NULL,
  PRIMARY KEY (mirror_id, scope_id),
  FOREIGN KEY (mirror_id) REFERENCES mirrors(id)
) WITH (fillfactor=50);
ALTER TABLE mirror_cursors ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY mirror ON mirror_cursors TO cairn_mirror USING (true);
CREATE POLICY owner ON mirror_cursors TO cairn_owner USING (true);
GRANT DELETE, INSERT, SELECT, UPDATE ON TABLE mirror_cursors TO cairn_mirror;

-- The git tree object of each folder at the head. A commit needs no more, so no replica keeps a clone.
CREATE TABLE mirror_trees (
  mirror_id bigint NOT NULL,
  folder text NOT NULL,
  content bytea NOT NULL,
  PRIMARY KEY (mirror_id, folder),
  FOREIGN KEY (mirror_id) REFERENCES mirrors(id)
);
ALTER TABLE mirror_trees ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY mirror ON mirror_trees TO cairn_mirror USING (true);
CREATE POLICY owner ON mirror_trees TO cairn_owner USING (true);
GRANT DELETE, INSERT, SELECT, UPDATE ON TABLE mirror_trees TO cairn_mirror;

-- Written before a push, and applied once the branch is seen at its head. That makes commits exactly-once.
CREATE TABLE mirror_pushes (
  mirror_id bigint NOT NULL,
  head text NOT NULL,
  cursors jsonb NOT NULL,  -- a null seq forgets a deleted scope
  folders text[] NOT NULL,
  trees bytea[] NOT NULL,  -- empty for a folder that is gone
  at timestamp with time zone NOT NULL DEFAULT now(),
  PRIMARY KEY (mirror_id, head),
  FOREIGN KEY (mirror_id) REFERENCES mirrors(id)
);
ALTER TABLE mirror_pushes ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY mirror ON mirror_pushes TO cairn_mirror USING (true);
CREATE POLICY owner ON mirror_pushes TO cairn_owner USING (true);
GRANT DELETE, INSERT, SELECT, UPDATE ON TABLE mirror_pushes TO cairn_mirror;

CREATE VIEW mirrored_scopes WITH (security_invoker=true) AS
 SELECT m.id AS mirror_id, s.id AS scope_id, s.path AS scope
   FROM mirrors m,
    LATERAL ( SELECT scopes.id, scopes.path
           FROM scopes
          WHERE scopes.id = m.scope_id AND scopes.owner_id IS NULL
        UNION ALL
         SELECT scopes.id, scopes.path
           FROM scopes
          WHERE m.descendants AND scopes.owner_id IS NULL AND scopes.path > (m.scope || '/'::text) AND scopes.path <
    (m.scope || '0'::text) AND (m.scope_id = ANY (scopes.lineage))) s
  WHERE m.removed_at IS NULL;
GRANT SELECT ON TABLE mirrored_scopes TO cairn_mirror;

-- A row for each scope that a mirror is behind on. A deleted scope has no last event, and counts as one.
CREATE VIEW mirror_lags WITH (security_invoker=true) AS
 SELECT s.mirror_id, s.scope_id, s.scope, COALESCE(k.seq, 0::bigint) AS done,
    c.last_event - COALESCE(k.seq, 0::bigint) AS backlog, false AS is_deleted
   FROM mirrored_scopes s
     JOIN scope_counters c USING (scope_id)
     LEFT JOIN mirror_cursors k USING (mirror_id, scope_id)
  WHERE c.last_event > COALESCE(k.seq, 0::bigint)
UNION ALL
 SELECT k.mirror_id, k.scope_id, k.scope, k.seq AS done, 1 AS backlog, true AS is_deleted
   FROM mirror_cursors k
     JOIN mirrors m ON m.id = k.mirror_id
  WHERE m.removed_at IS NULL AND NOT (EXISTS ( SELECT
           FROM scopes
          WHERE scopes.id = k.scope_id));
GRANT SELECT ON TABLE mirror_lags TO cairn_mirror;

CREATE VIEW mirror_states WITH (security_invoker=true) AS
 SELECT m.id, m.org_id, m.scope, m.descendants, m.remote,
        CASE
            WHEN m.is_stopped THEN 'stopped'::text
            WHEN m.error <> ''::text THEN 'failing'::text
            WHEN lag.backlog > 0 OR m.head IS NULL THEN 'working'::text
            ELSE 'current'::text
        END AS state,
    lag.backlog, COALESCE(m.head, ''::text) AS head, COALESCE(utc(m.pushed_at), ''::text) AS pushed_at,
    m.error
   FROM mirrors m,
    LATERAL ( SELECT COALESCE(sum(mirror_lags.backlog), 0::numeric)::bigint AS backlog
           FROM mirror_lags
          WHERE mirror_lags.mirror_id = m.id) lag
  WHERE m.removed_at IS NULL;
GRANT SELECT ON TABLE mirror_states TO cairn_mirror;

CREATE FUNCTION is_mirrored(wanted bigint)
 RETURNS boolean
 LANGUAGE plpgsql
 STABLE SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
BEGIN
  RETURN EXISTS (
    SELECT FROM scopes s, mirrors m
    WHERE s.id = wanted AND s.owner_id IS NULL AND m.removed_at IS NULL
      AND (m.scope_id = s.id OR m.descendants AND m.scope_id = ANY (s.lineage))
  );
END $$;
GRANT EXECUTE ON FUNCTION is_mirrored TO cairn_mirror;

-- For an admin's browser: counts over their organization's shared scopes, and no text (promise 4).
CREATE FUNCTION org_status()
 RETURNS jsonb
 LANGUAGE plpgsql
 STABLE SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
DECLARE
  org bigint := administered_org();
  shared bigint[];
  model int := (SELECT max(id) FROM models);
BEGIN
  IF org IS NULL OR (caller()).channel <> 'browser' THEN
    RETURN NULL;
  END IF;
  shared := ARRAY(SELECT id FROM scopes WHERE org_id = org AND owner_id IS NULL);
  RETURN jsonb_build_object(
    'model', coalesce((SELECT spec ->> 'name' FROM models WHERE is_active), ''),
    'embedding_backlog', (
      SELECT count(*) FROM memories m WHERE model IS NOT NULL AND scope_id = ANY (shared)
        AND NOT EXISTS (SELECT FROM vectors WHERE memory_key = m.key AND model_id = model)
        AND NOT EXISTS (SELECT FROM dead_letters WHERE memory_id = m.id AND consumer = embedding_consumer(model))
    ),
    'dead_letters', (SELECT count(*) FROM dead_letters WHERE scope_id = ANY (shared)),
    'mirrors', (
      SELECT coalesce(jsonb_agg(to_jsonb(m) - 'id' - 'org_id' ORDER BY scope, id), '[]')
      FROM mirror_states m WHERE org_id = org
    )
  );
END $$;
GRANT EXECUTE ON FUNCTION org_status TO cairn_memory;
