"""The tools that a harness offers, and whether its permission check stops them."""
