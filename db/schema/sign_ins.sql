-- Today's schema, for reading. `make schema` generates it from db/cairn_db/migrations.

CREATE FUNCTION mark_holder()
 RETURNS trigger
 LANGUAGE plpgsql
 SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
BEGIN
  UPDATE principals SET has_signed_in = has_signed_in OR NEW.channel = 'browser',
                        has_had_token = has_had_token OR NEW.channel = 'token'
  WHERE id = NEW.principal_id AND NOT CASE NEW.channel WHEN 'browser' THEN has_signed_in ELSE has_had_token END;
  RETURN NULL;
END $$;

CREATE FUNCTION holder_of(c credentials)
 RETURNS caller
 LANGUAGE sql
 STABLE
RETURN (SELECT ROW((holder_of.c).id, principals.id, principals.org_id, principals.name, principals.kind,
    principals.home_id, (holder_of.c).channel, (holder_of.c).client, (holder_of.c).signed_in_by,
    (holder_of.c).read_only, (holder_of.c).held_to, (holder_of.c).coordinator)::caller AS "row" FROM principals WHERE
    (principals.id = (holder_of.c).principal_id));

-- For the log alone. Unlike caller(), it still knows someone who has just signed out or disabled themselves.
CREATE FUNCTION actor()
 RETURNS caller
 LANGUAGE sql
 STABLE
RETURN (SELECT holder_of(c.*) AS holder_of FROM credentials c WHERE (c.proof_hash =
    sha256(convert_to(NULLIF(current_setting('cairn.proof'::text, true), ''::text), 'UTF8'::name))));

-- A team's maintainers answer for its agents, and admins for people.
CREATE FUNCTION answering_scope(p principals)
 RETURNS bigint
 LANGUAGE sql
 IMMUTABLE
RETURN COALESCE(CASE (p).kind WHEN 'agent'::text THEN (p).home_id ELSE NULL::bigint END, (p).org_id);

-- Whoever makes a link could use it, so the log says who did.
CREATE FUNCTION audit_link()
 RETURNS trigger
 LANGUAGE plpgsql
 SECURITY DEFINER
 SET search_path TO 'cairn', 'public', 'pg_temp'
AS $$
BEGIN
  PERFORM record_audit(actor(), org_id, 'link.issued', name) FROM principals WHERE id = NEW.principal_id;
  RETURN NULL;
END $$;
