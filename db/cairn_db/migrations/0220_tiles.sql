-- Tables' queries on dashboards.

CREATE TABLE tiles (
  id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
  scope_id bigint NOT NULL REFERENCES scopes ON DELETE CASCADE,
  data_scope_id bigint,  -- null for all; no foreign key, so that a deleted scope looks like a hidden one
  title text NOT NULL,
  shape text NOT NULL,
  query jsonb NOT NULL,  -- without its scope
  place bigint NOT NULL,
  wide boolean NOT NULL,
  creator_id bigint NOT NULL DEFAULT (caller()).principal_id,
  created_by text NOT NULL DEFAULT (caller()).name
);
CREATE INDEX ON tiles (scope_id);
