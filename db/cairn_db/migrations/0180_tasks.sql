-- What changes as tasks are worked on. None of it makes a revision.

CREATE TABLE tasks (
  scope_id bigint NOT NULL,
  memory_id uuid PRIMARY KEY,
  key bigint NOT NULL,  -- the memory's, so older tasks come first
  creator_id bigint NOT NULL,
  own_revisions int[] NOT NULL,  -- those that its creator wrote or accepted
  -- Copies from the memory and its served revision, so that a claim reads one index.
  revision int NOT NULL DEFAULT 0,
  is_active boolean NOT NULL DEFAULT false,
  trust trust NOT NULL DEFAULT 'unverified',
  assignee_id bigint NOT NULL DEFAULT 0,  -- 0 for anyone
  assigner_id bigint NOT NULL DEFAULT 0,
  assigned_at timestamptz,
  priority bigint NOT NULL DEFAULT 0,
  due timestamptz NOT NULL DEFAULT 'infinity',
  schedule text,
  -- How far the work is.
  state text NOT NULL DEFAULT 'open' CHECK (state IN ('open', 'claimed', 'done', 'failed')),
  changed_at timestamptz NOT NULL DEFAULT clock_timestamp(),
  is_blocked boolean NOT NULL DEFAULT false,
  claim_id uuid CHECK ((claim_id IS NOT NULL) = (state = 'claimed')),
  expires_at timestamptz CHECK ((expires_at IS NOT NULL) = (state = 'claimed')),
  last_occurrence timestamptz NOT NULL DEFAULT '-infinity',
  next_at timestamptz NOT NULL DEFAULT '-infinity',  -- no occurrence is due before this
  UNIQUE (scope_id, memory_id),
  FOREIGN KEY (scope_id, memory_id) REFERENCES memories (scope_id, id) ON DELETE CASCADE
) WITH (autovacuum_vacuum_scale_factor = 0.02);  -- a claim steps over the index entries of earlier claims
CREATE INDEX tasks_ready ON tasks (scope_id, assignee_id, trust, priority, due, key)
  WHERE state = 'open' AND is_active AND NOT is_blocked AND schedule IS NULL;
CREATE INDEX tasks_claimed ON tasks (scope_id, expires_at) WHERE state = 'claimed';
CREATE INDEX tasks_scheduled ON tasks (creator_id, next_at) WHERE schedule IS NOT NULL AND is_active;
CREATE INDEX tasks_assigned ON tasks (assignee_id, assigned_at)
  WHERE assignee_id <> 0 AND is_active AND state IN ('open', 'claimed');

CREATE TABLE task_dependencies (
  scope_id bigint NOT NULL,
  memory_id uuid NOT NULL,
  named_id uuid NOT NULL,  -- as the revision has it
  needed_id uuid NOT NULL REFERENCES tasks ON DELETE CASCADE,  -- that task, or the one that took its place
  PRIMARY KEY (scope_id, memory_id, named_id),
  FOREIGN KEY (scope_id, memory_id) REFERENCES tasks (scope_id, memory_id) ON DELETE CASCADE
);
CREATE INDEX ON task_dependencies (needed_id);
CREATE INDEX ON task_dependencies (named_id);

-- A run is a claim on one occurrence of a schedule.
CREATE TABLE task_claims (
  id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
  scope_id bigint NOT NULL,
  memory_id uuid NOT NULL,
  revision int NOT NULL,
  holder_id bigint NOT NULL,
  holder text NOT NULL,
  state text NOT NULL DEFAULT 'working'
    CHECK (state IN ('working', 'done', 'failed', 'released', 'lapsed', 'cancelled', 'refused')),
  lease interval NOT NULL,
  started_at timestamptz NOT NULL DEFAULT clock_timestamp(),
  expires_at timestamptz NOT NULL,
  ended_at timestamptz,
  request_key bytea UNIQUE,  -- of the holder and their request's id
  report_hash bytea,  -- of the request that ended it
  occurrence timestamptz,
  exit_status int,
  reason text NOT NULL DEFAULT '',
  is_untold boolean NOT NULL DEFAULT false,  -- a refusal that its creator's runner has yet to hear of
  FOREIGN KEY (scope_id, memory_id) REFERENCES tasks (scope_id, memory_id) ON DELETE CASCADE
) WITH (fillfactor = 80);
CREATE INDEX ON task_claims (scope_id, memory_id, started_at);
CREATE UNIQUE INDEX ON task_claims (scope_id, memory_id, occurrence) WHERE occurrence IS NOT NULL;
CREATE INDEX ON task_claims (holder_id) WHERE is_untold;

CREATE TABLE task_notes (
  scope_id bigint NOT NULL,
  memory_id uuid NOT NULL,
  number int NOT NULL,
  state text NOT NULL,  -- what was reported with it
  text text NOT NULL,
  written_by jsonb NOT NULL,
  created_at timestamptz NOT NULL DEFAULT clock_timestamp(),
  PRIMARY KEY (scope_id, memory_id, number),
  FOREIGN KEY (scope_id, memory_id) REFERENCES tasks (scope_id, memory_id) ON DELETE CASCADE
);
