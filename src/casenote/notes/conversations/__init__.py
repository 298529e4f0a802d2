"""Chat messages: read them, find the new ones, and store those as notes."""
