-- A revision's triggers, and what hooks count of each rule.

ALTER TABLE revisions ADD triggers jsonb CHECK (jsonb_typeof(triggers) = 'array');  -- null for none
CREATE INDEX revisions_with_triggers ON revisions (scope_id) WHERE triggers IS NOT NULL;

-- Nothing here says who counted.
CREATE TABLE rule_counts (
  scope_id bigint NOT NULL,
  memory_id uuid NOT NULL,
  week date NOT NULL,  -- its Monday, in UTC
  sent bigint NOT NULL,
  fired bigint NOT NULL,
  heeded bigint NOT NULL,
  overridden bigint NOT NULL,
  PRIMARY KEY (scope_id, memory_id, week),
  FOREIGN KEY (scope_id, memory_id) REFERENCES memories (scope_id, id) ON DELETE CASCADE
) WITH (fillfactor = 70);

-- The requests that were counted, so that a resent one adds nothing. A row leads to no person and no memory.
CREATE TABLE rule_count_requests (
  key bytea PRIMARY KEY,  -- a hash of the sender and the request's id
  received_on date NOT NULL
);
