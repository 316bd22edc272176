-- What `cairn learn` leaves on the server: a proposal's evidence, and how often reviewers raise a rule.

-- It lies outside the revision, so no approval vouches for it and no agent is sent it.
CREATE TABLE evidence (
  scope_id bigint NOT NULL,
  memory_id uuid NOT NULL,
  links text[] NOT NULL CHECK (cardinality(links) BETWEEN 1 AND 500),
  quotes jsonb NOT NULL CHECK (jsonb_array_length(quotes) <= 10),
  pulls int NOT NULL CHECK (pulls > 0),
  sender jsonb NOT NULL,
  sent_at timestamptz NOT NULL,
  PRIMARY KEY (scope_id, memory_id),
  FOREIGN KEY (scope_id, memory_id) REFERENCES memories (scope_id, id) ON DELETE CASCADE
);

-- Nothing here names a comment or a person.
CREATE TABLE rule_repeats (
  scope_id bigint NOT NULL,
  memory_id uuid NOT NULL,
  day date NOT NULL,  -- on which the comments were written, in UTC
  comments int NOT NULL CHECK (comments > 0),
  PRIMARY KEY (scope_id, memory_id, day),
  FOREIGN KEY (scope_id, memory_id) REFERENCES memories (scope_id, id) ON DELETE CASCADE
);
