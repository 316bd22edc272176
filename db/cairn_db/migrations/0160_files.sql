-- A revision's files. It lists them, and their bytes are kept once for each scope and hash.

ALTER TABLE revisions ADD files jsonb CHECK (jsonb_typeof(files) = 'array');  -- null for none

CREATE TABLE blobs (
  sha256 text COLLATE "C" NOT NULL,
  scope_id bigint NOT NULL,
  is_text boolean NOT NULL,
  bytes bytea STORAGE EXTERNAL NOT NULL,  -- not compressed, so that a part is read without all that precedes it
  PRIMARY KEY (sha256, scope_id),
  CHECK (sha256 = encode(sha256(bytes), 'hex'))  -- so an approval of the hash is one of the bytes
);

-- A blob goes with its last use.
CREATE TABLE blob_uses (
  scope_id bigint NOT NULL,
  memory_id uuid NOT NULL,
  sha256 text COLLATE "C" NOT NULL,
  PRIMARY KEY (scope_id, memory_id, sha256),
  FOREIGN KEY (scope_id, memory_id) REFERENCES memories (scope_id, id) ON DELETE CASCADE
);
CREATE INDEX ON blob_uses (sha256, scope_id);

-- Files, and parts of files, that no revision names yet. Only the credential that sent them reads them.
CREATE TABLE uploads (
  credential_id uuid NOT NULL,
  sha256 text COLLATE "C" NOT NULL,
  start int NOT NULL,
  principal_id bigint NOT NULL,
  org_id bigint NOT NULL,
  is_text boolean,  -- null for a part: only a whole file has been checked
  bytes bytea STORAGE EXTERNAL NOT NULL,
  sent_at timestamptz NOT NULL DEFAULT clock_timestamp(),
  PRIMARY KEY (sha256, credential_id, start)
);
CREATE INDEX ON uploads (principal_id, sent_at);
CREATE INDEX ON uploads (sent_at);
