-- One login for the migration and for each service, after db/cairn_db/bootstrap.sql.
-- For psql, which reads each password from the environment.
\set ON_ERROR_STOP on
\getenv migration MIGRATION_PASSWORD
\getenv identity IDENTITY_PASSWORD
\getenv memory MEMORY_PASSWORD
\getenv search SEARCH_PASSWORD
\getenv embedder EMBEDDER_PASSWORD
\getenv mirror MIRROR_PASSWORD
CREATE ROLE cairn_migration_login LOGIN PASSWORD :'migration' IN ROLE cairn_owner;
CREATE ROLE cairn_identity_login LOGIN PASSWORD :'identity' IN ROLE cairn_identity;
CREATE ROLE cairn_memory_login LOGIN PASSWORD :'memory' IN ROLE cairn_memory;
CREATE ROLE cairn_search_login LOGIN PASSWORD :'search' IN ROLE cairn_search;
CREATE ROLE cairn_embedder_login LOGIN PASSWORD :'embedder' IN ROLE cairn_embedder;
CREATE ROLE cairn_mirror_login LOGIN PASSWORD :'mirror' IN ROLE cairn_mirror;
-- Optional: each of these workers is off without its login.
\getenv comparer COMPARER_PASSWORD
\if :{?comparer}
CREATE ROLE cairn_comparer_login LOGIN PASSWORD :'comparer' IN ROLE cairn_comparer;
\endif
\getenv notifier NOTIFIER_PASSWORD
\if :{?notifier}
CREATE ROLE cairn_notifier_login LOGIN PASSWORD :'notifier' IN ROLE cairn_notifier;
\endif
