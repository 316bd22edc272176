-- The model that raised the suspicions. A comparer with another one drops them, and compares again.
-- From here on, a local embedding model's `spec` also holds the revision of its files.
ALTER TABLE comparing ADD model text NOT NULL DEFAULT '';
