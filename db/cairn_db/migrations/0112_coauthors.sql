-- Whether several principals wrote a memory's unapproved revisions. Its text is then nobody's own.
ALTER TABLE memories ADD has_coauthors boolean NOT NULL DEFAULT false;

UPDATE memories m SET has_coauthors = true WHERE latest_revision > 1 AND (
  SELECT count(DISTINCT author_id) > 1 FROM revisions
  WHERE scope_id = m.scope_id AND memory_id = m.id AND NOT m.approvals ? number::text
);
