"""`Client`, and the form in which its calls reach a server."""
