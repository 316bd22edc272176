-- Passages no longer hold commented-out text, so memories whose passages may have some are cut again.
-- Their vectors serve for the whole memory until the embedder has replaced them.
WITH recut AS (
  SELECT DISTINCT memory_key FROM passages WHERE strpos(text, '<!--') > 0
), unnumbered AS (
  UPDATE vectors SET passage = NULL WHERE memory_key IN (SELECT memory_key FROM recut)
)
INSERT INTO uncut (memory_key) SELECT memory_key FROM recut
ON CONFLICT (memory_key) DO UPDATE SET has_passages = false, attempts = 0, due = now();
