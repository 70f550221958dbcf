"""What is on disk (the log, blobs, settings), and the state that is built from the log."""
