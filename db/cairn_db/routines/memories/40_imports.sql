-- What came from an import, and the batches in which a maintainer reviews it.

CREATE FUNCTION stamp_batch() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  NEW.sent_by := stamp(caller());
  RETURN NEW;
END $$;
CREATE TRIGGER stamp BEFORE INSERT ON batches FOR EACH ROW EXECUTE FUNCTION stamp_batch();

CREATE FUNCTION audit_batch() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  PERFORM record_audit(caller(), NEW.scope_id, 'batch.opened', NEW.id::text,
                       jsonb_build_object('commit', nullif(NEW.commit, '')));
  RETURN NULL;
END $$;
CREATE TRIGGER audit AFTER INSERT ON batches FOR EACH ROW EXECUTE FUNCTION audit_batch();

-- An approval names the batch in cairn.batch, so that must be the review's own.
CREATE FUNCTION require_batch_item() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  PERFORM require(EXISTS (
    SELECT FROM batch_items WHERE review_id = NEW.id AND batch_id::text = current_setting('cairn.batch')
  ), 'a batch decides only its own reviews');
  RETURN NULL;
END $$;
CREATE TRIGGER batch AFTER UPDATE ON reviews
  FOR EACH ROW WHEN (NEW.state IN ('approved', 'rejected') AND current_setting('cairn.batch', true) <> '')
  EXECUTE FUNCTION require_batch_item();

-- A path as a source spells it.
CREATE FUNCTION percent_encoded(path text) RETURNS text LANGUAGE sql IMMUTABLE
RETURN (
  SELECT string_agg(CASE WHEN letter ~ '[A-Za-z0-9_.~/-]' THEN letter ELSE
    upper(regexp_replace(encode(convert_to(letter, 'UTF8'), 'hex'), '..', '%\&', 'g')) END, '' ORDER BY place)
  FROM string_to_table(normalize(path), NULL) WITH ORDINALITY letters (letter, place)
);

-- By its start, or by the start of its file's path, from any folder and at any commit.
CREATE FUNCTION has_source(source text, wanted text) RETURNS boolean LANGUAGE sql IMMUTABLE
RETURN starts_with(source, wanted) OR wanted NOT LIKE '%://%' AND source LIKE '%://%' AND coalesce(strpos(
  substring(source FROM '(?:^file://|/(?:blob|commit|src)/(?:[0-9a-f]{40,64}|HEAD))(/[^?#]*)'),
  '/' || percent_encoded(regexp_replace(wanted, '^\.?/', ''))
) > 0, false);
GRANT EXECUTE ON FUNCTION percent_encoded, has_source TO cairn_memory, cairn_search;

-- Access

GRANT SELECT, INSERT, UPDATE (position, address) ON imported_memories TO cairn_memory;
GRANT SELECT, INSERT (scope_id, repository, commit) ON batches TO cairn_memory;
GRANT SELECT, INSERT (scope_id, review_id, batch_id, remark) ON batch_items TO cairn_memory;
GRANT SELECT, INSERT (scope_id, repository, commit, committed_at_s), UPDATE (commit, committed_at_s, synced_at)
  ON syncs TO cairn_memory;
GRANT SELECT, INSERT (scope_id, review_id) ON left_out_reviews TO cairn_memory;

-- Reading (promise 4).
CREATE POLICY read ON imported_memories FOR SELECT TO cairn_memory
  USING (scope_id IN (SELECT unnest(readable_scopes())));
CREATE POLICY read ON batches FOR SELECT TO cairn_memory USING (scope_id IN (SELECT unnest(readable_scopes())));
CREATE POLICY read ON batch_items FOR SELECT TO cairn_memory USING (scope_id IN (SELECT unnest(readable_scopes())));
CREATE POLICY read ON syncs FOR SELECT TO cairn_memory USING (scope_id IN (SELECT unnest(readable_scopes())));
CREATE POLICY read ON left_out_reviews FOR SELECT TO cairn_memory
  USING (scope_id IN (SELECT unnest(readable_scopes())));

-- Proposing (promise 1). Only its sender adds to a batch, and never a promotion, which another scope decides.
CREATE POLICY propose ON imported_memories FOR INSERT TO cairn_memory WITH CHECK (role_in(scope_id) >= 'writer');
CREATE POLICY place ON imported_memories FOR UPDATE TO cairn_memory USING (role_in(scope_id) >= 'writer');
CREATE POLICY propose ON batches FOR INSERT TO cairn_memory WITH CHECK (role_in(scope_id) >= 'writer');
CREATE POLICY propose ON batch_items FOR INSERT TO cairn_memory WITH CHECK (
  role_in(scope_id) >= 'writer'
  AND (SELECT sender_id FROM batches WHERE id = batch_id) = (SELECT principal_id FROM caller())
  AND (SELECT scope_id = batch_items.scope_id AND state = 'open' AND action <> 'promote' FROM reviews WHERE id = review_id)
);
CREATE POLICY propose ON syncs FOR INSERT TO cairn_memory WITH CHECK (role_in(scope_id) >= 'writer');
CREATE POLICY advance ON syncs FOR UPDATE TO cairn_memory USING (role_in(scope_id) >= 'writer');

-- Deciding (promise 1).
CREATE POLICY decide ON left_out_reviews FOR INSERT TO cairn_memory WITH CHECK (
  decides_in(scope_id) AND (SELECT scope_id FROM reviews WHERE id = review_id) = scope_id
);
