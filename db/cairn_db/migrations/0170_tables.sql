-- The rows of tables, their past, and the uploads that are under way.

-- Its lock orders the writes to one table, so that they need no scope's lock.
CREATE TABLE table_states (
  scope_id bigint NOT NULL,
  memory_id uuid PRIMARY KEY,
  spec jsonb NOT NULL,  -- the served revision's, which every row fits
  row_count bigint NOT NULL DEFAULT 0,
  bytes bigint NOT NULL DEFAULT 0,  -- with those of its past rows
  last_place bigint NOT NULL DEFAULT 0,
  last_version bigint NOT NULL DEFAULT 0,
  FOREIGN KEY (scope_id, memory_id) REFERENCES memories (scope_id, id) ON DELETE CASCADE
) WITH (fillfactor = 70);

-- No service inserts here, so a key without the scope reveals nothing.
CREATE TABLE table_rows (
  scope_id bigint NOT NULL,
  memory_id uuid NOT NULL,
  place bigint NOT NULL,  -- in the order of first writing
  updated_at timestamptz NOT NULL,
  cells jsonb NOT NULL,  -- by field, without the empty ones
  key text COLLATE "C" NOT NULL,
  scope text NOT NULL,
  author text NOT NULL,
  updated_by text NOT NULL,
  PRIMARY KEY (memory_id, key),
  FOREIGN KEY (scope_id, memory_id) REFERENCES memories (scope_id, id) ON DELETE CASCADE
);
-- The conditions of this index and the next always hold. They keep a plan that was made for an empty table from
-- using them for a lookup by primary key, which would make an import quadratic.
CREATE INDEX table_rows_in_order ON table_rows (memory_id, place) WHERE place > 0;

CREATE TABLE past_rows (
  LIKE table_rows,
  version bigint NOT NULL,
  is_deleted boolean NOT NULL,  -- or else overwritten
  changed_by text NOT NULL,
  changed_at timestamptz NOT NULL,
  PRIMARY KEY (memory_id, version),
  FOREIGN KEY (scope_id, memory_id) REFERENCES memories (scope_id, id) ON DELETE CASCADE
);
CREATE INDEX past_rows_by_key ON past_rows (memory_id, key, version) WHERE place > 0;

-- It does not hang from its scope, whose deletion would have to wait for a long commit.
CREATE TABLE table_uploads (
  id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
  scope_id bigint NOT NULL,
  org_id bigint NOT NULL DEFAULT (caller()).org_id,
  principal_id bigint NOT NULL DEFAULT (caller()).principal_id,
  memory_id uuid,  -- null where the commit is to make the table
  title text NOT NULL,
  description text NOT NULL,
  spec jsonb NOT NULL,
  replaces boolean NOT NULL,
  bytes bigint NOT NULL DEFAULT 0,
  touched_at timestamptz NOT NULL DEFAULT now(),
  outcome jsonb,  -- the changes, or the error
  FOREIGN KEY (scope_id, memory_id) REFERENCES memories (scope_id, id) ON DELETE CASCADE
);
CREATE INDEX ON table_uploads (org_id);
CREATE INDEX ON table_uploads (scope_id, memory_id);

CREATE TABLE table_upload_parts (
  upload_id uuid NOT NULL REFERENCES table_uploads ON DELETE CASCADE,
  rows_before int NOT NULL,
  row_count int NOT NULL,
  rows jsonb NOT NULL,
  PRIMARY KEY (upload_id, rows_before)
);
