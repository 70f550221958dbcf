"""Decodes a terminal's bytes into keys, text and pastes."""
