"""SQL and migrations. Scope leads every key and every query."""
