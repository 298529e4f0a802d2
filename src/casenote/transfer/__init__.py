"""A store's records out to rows, and rows from any file in."""
