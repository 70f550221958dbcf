"""Recognising secrets in text. `find.py` is the way in, and only `nearby.py` reads files."""
