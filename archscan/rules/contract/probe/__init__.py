"""Follows what a gate's Python would do on importing a module and calling into it. Nothing of the candidate runs.

Whether an import cycle is fatal, or a member is a list, depends on the order of statements and on Python's exact rules,
so this reads Python's own syntax tree. A failure is reported only where every way leads to it.
"""
