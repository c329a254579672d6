"""Resolves imports, names and calls across files."""
