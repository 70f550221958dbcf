"""What a session sent, and whether its store is intact."""
