"""Metrics, concerns and gates, computed from a linked tree."""
