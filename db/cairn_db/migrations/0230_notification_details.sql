ALTER TABLE webhooks ADD name text NOT NULL DEFAULT '';
ALTER TABLE deliveries ADD memory_ids uuid[] NOT NULL DEFAULT '{}';  -- and no titles, which a purge would have to find

-- The person's own choice. Nobody has verified it, so it is kept apart from the address that a sign-in goes by.
ALTER TABLE digests ADD email text NOT NULL DEFAULT '';
