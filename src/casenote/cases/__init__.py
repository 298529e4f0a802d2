"""The case bank, and what is learned from outcomes."""
