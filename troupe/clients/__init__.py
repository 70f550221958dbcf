"""The clients of a session. A session has no terminal of its own."""
