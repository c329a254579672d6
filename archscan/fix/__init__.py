"""Mechanical rewrites that can be shown to be safe."""
