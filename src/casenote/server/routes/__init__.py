"""The routes under /v1, one module for each group of `Memory`'s methods."""
