-- A token names the person who made it. Null is the operator.
ALTER TABLE credentials ADD maker_id bigint REFERENCES principals ON DELETE CASCADE;
CREATE INDEX ON credentials (maker_id) WHERE maker_id IS NOT NULL;

-- The maker of an agent's token, whose own reach bounds it.
ALTER TYPE caller ADD ATTRIBUTE capped_by bigint;

-- The audit log knows who made the tokens that there are. One whose entry is gone counts as the operator's.
UPDATE credentials c SET maker_id = maker.id
FROM audit a JOIN principals maker ON (maker.org_id, maker.name) = (a.org_id, a.actor)
WHERE a.action = 'token.issued' AND a.via = 'browser' AND a.details ->> 'credential' = c.id::text;

-- step: once
UPDATE credentials c SET revoked_at = now()
WHERE maker_id <> principal_id AND revoked_at IS NULL AND expires_at > now()
  AND NOT EXISTS (SELECT FROM managing_grants(c.maker_id, c.principal_id));
