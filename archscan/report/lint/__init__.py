"""A lint report as text, JSON, SARIF or GitHub annotations, and the manuals of rules and metrics."""
