"""Write, link, enrich and tidy notes."""
