"""Tools whose dispatcher lies in a framework, outside the tree."""
