"""Tables: their grid, rows, fields, files and tiles."""
