"""Images as memories: check them, read the text in them, and have a vision model describe them."""
