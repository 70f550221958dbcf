"""Providers that people run themselves."""
