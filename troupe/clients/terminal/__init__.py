"""The window: a line editor under a live screen, in the main process or attached."""
