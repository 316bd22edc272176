"""The rows of tables: writing, uploading, querying and bringing back."""
