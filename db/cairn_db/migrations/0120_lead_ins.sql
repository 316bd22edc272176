-- A lead-in now stays with the list or code that it introduces, so long sections that have one are cut again.
-- Their vectors serve for the whole memory until the embedder has replaced them.
WITH recut AS (
  SELECT key FROM memories m
  WHERE EXISTS (
    SELECT FROM passages WHERE memory_key = m.key AND section_chars > 1000 AND text ~ '(:|：)[*_ \t]*([\r\n]|$)'
  )
), unnumbered AS (
  UPDATE vectors SET passage = NULL WHERE memory_key IN (SELECT key FROM recut)
)
INSERT INTO uncut (memory_key) SELECT key FROM recut
ON CONFLICT (memory_key) DO UPDATE SET has_passages = false, attempts = 0, due = now();
