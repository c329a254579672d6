"""Follows an installer on a clean machine with no package index. Nothing of it runs."""
