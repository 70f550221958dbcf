"""The renderer actor, and the screen that windows and playback build from records."""
