"""A folder for each feature, with its routes and templates."""
