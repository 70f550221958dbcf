"""Questions about the files' history: who wrote a line, and which change broke a command."""
