"""Joins metrics with test results and tests their association."""
