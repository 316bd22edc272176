-- name: set_hints
SELECT set_hints(id, %(sections)s::text[], %(paths)s::text[], %(weights)s::real[]) AS is_changed
FROM memories WHERE id = %(id)s;
