"""`troupe attach`: a second window on a session that listens."""
