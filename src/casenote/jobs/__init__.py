"""Work that waits in a durable queue for a model."""
