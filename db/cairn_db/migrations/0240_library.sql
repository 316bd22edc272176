-- Where a memory stands among its file's sections, and what its page is called on its site. The next import sets both.
ALTER TABLE imported_memories
  ADD position int NOT NULL DEFAULT 0,
  ADD address text NOT NULL DEFAULT '' CHECK (length(address) <= 300);
