"""Frozen, typed records: the vocabulary that every layer shares."""
