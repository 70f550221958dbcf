"""`--output-schema`."""
