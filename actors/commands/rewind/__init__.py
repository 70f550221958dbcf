"""The rewind actor."""
