"""Numerical methods. They know arrays, and nothing of candidates or files."""
