-- What was written through an invitation is suspended with its credentials.
ALTER TABLE memories
  ADD is_suspended boolean NOT NULL DEFAULT false,  -- then it is not its author's own, and does not act for them
  ADD awaits_id bigint;  -- the person who has yet to say whether it is theirs
CREATE INDEX memories_awaiting ON memories (awaits_id) WHERE awaits_id IS NOT NULL;

-- step: once
SELECT suspend_notes(p, (SELECT min(created_at) FROM credentials WHERE principal_id = p.id AND NOT by_invitation))
FROM principals p WHERE was_invited AND has_own_way_in;
