"""Runs the stages in order, from a folder to a result."""
