"""Runs commands where they can reach only what the user has agreed to."""
