"""Memory for LLM agents that learns what helped."""
