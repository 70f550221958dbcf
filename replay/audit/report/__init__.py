"""What left over many sessions: totals, other destinations, files and secrets. None prints."""
