-- A webhook belongs to its scope, and whatever is not being delivered says why.

ALTER TABLE webhooks RENAME is_gone TO is_stopped;  -- nothing is sent until someone resumes it
ALTER TABLE webhooks
  ADD is_operators boolean NOT NULL DEFAULT false,
  ADD error text NOT NULL DEFAULT '',  -- why its messages wait
  ADD failing_since timestamptz,
  ADD retry_at timestamptz,
  DROP CONSTRAINT webhooks_owner_id_fkey,
  ADD FOREIGN KEY (owner_id) REFERENCES principals ON DELETE SET NULL;  -- now only who added it
UPDATE webhooks SET is_operators = owner_id IS NULL, error = CASE WHEN is_stopped THEN 'It answered 410.' ELSE '' END;

ALTER TABLE notifying ADD mail_error text NOT NULL DEFAULT '';  -- why the mail server takes no mail
ALTER TABLE digests
  ADD error text NOT NULL DEFAULT '',  -- why the last one was refused
  ADD retry_at timestamptz NOT NULL DEFAULT '-infinity';

-- step: once
-- A webhook used to get only what the person who added it could read. The upgrade must not send it more.
UPDATE webhooks w SET descendants = false FROM scopes s
WHERE s.id = w.scope_id AND w.descendants AND NOT w.is_operators AND NOT maintains_below(w.owner_id, s)
  AND standing_role(w.owner_id, s) = 'maintainer' AND NOT EXISTS (
    SELECT FROM covered_scopes(s.id, true) below WHERE below.id <> s.id AND standing_role(w.owner_id, below) IS NOT NULL
  );
UPDATE webhooks w
SET is_stopped = true, error = 'The person who added it does not maintain all that it covers. Check that its address is the team''s.'
FROM scopes s WHERE s.id = w.scope_id AND NOT w.is_operators AND (
  standing_role(w.owner_id, s) IS DISTINCT FROM 'maintainer' OR w.descendants AND NOT maintains_below(w.owner_id, s)
);
