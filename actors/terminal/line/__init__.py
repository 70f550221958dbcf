"""The line editor, as pure values."""
