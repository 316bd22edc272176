-- name: get_status
SELECT org_status();

-- name: wants_multilingual
SELECT caller_wants_multilingual();
