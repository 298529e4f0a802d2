"""A model describes, links and revises notes, off the write path."""
