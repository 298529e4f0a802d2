"""Speed beside the floor, which is the bare embedding model, and beside Mem0 and Chroma."""
