"""Merge, summarize and retire notes. Each step is proposed first, and can be undone."""
