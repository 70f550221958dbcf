"""State that many actors must know. The engine builds each view once from the log."""
