-- Uploads that wait go with their organization.
ALTER TABLE uploads ADD FOREIGN KEY (org_id) REFERENCES scopes ON DELETE CASCADE;
CREATE INDEX ON uploads (org_id);
