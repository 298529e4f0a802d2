"""Look after a store: merge, summarize, retire and compress; reindex, check and back up."""
