"""Profiles: predictions of a benchmark's submission gate, made without running the candidate."""
