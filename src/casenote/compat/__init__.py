"""Adapters for programs written against other memory systems."""
