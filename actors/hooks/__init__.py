"""Hooks: the commands that the settings name for set moments of a session."""
