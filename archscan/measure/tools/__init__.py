"""The tools that a harness offers its model, and whether each passes a permission check."""
