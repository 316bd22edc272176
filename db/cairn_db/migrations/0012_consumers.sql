-- What the workers share.

-- A pooling other than the mean is stored after the name, which keeps version 1 from loading the model.
CREATE FUNCTION model_name(spec jsonb) RETURNS text LANGUAGE sql IMMUTABLE
RETURN regexp_replace(spec ->> 'name', ' \(pooling: \S+\)$', '');
