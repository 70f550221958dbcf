"""From a terminal's bytes to keys, text and pastes."""
