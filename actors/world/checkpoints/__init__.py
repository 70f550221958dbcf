"""Taking checkpoints of the working folder."""
