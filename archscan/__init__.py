"""Static architecture analysis for agent harnesses."""
