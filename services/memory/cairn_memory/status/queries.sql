-- name: get_status
SELECT full_org_status() || org_erasures();

-- name: wants_multilingual
SELECT caller_wants_multilingual();
