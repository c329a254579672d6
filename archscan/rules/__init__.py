"""Lint rules: each reads an analysis and yields findings."""
