"""Finds source files and reads each one by itself."""
