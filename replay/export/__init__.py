"""A session in the formats of `troupe export`."""
