"""The line editor's model, which does no I/O."""
