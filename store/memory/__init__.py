"""What a folder remembers between sessions."""
