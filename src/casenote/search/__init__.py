"""Find candidates, then rank them."""
