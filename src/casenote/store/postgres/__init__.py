"""A store in PostgreSQL with pgvector. Search runs in the database, so a process holds no index."""
