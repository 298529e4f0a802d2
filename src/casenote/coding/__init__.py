"""Coding agents: set one up, answer its hooks, and learn from its transcripts."""
