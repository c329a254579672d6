"""An abstract interpreter that follows one tool call through bodies, without running anything.

It is one object, built in layers so that each file has one job. Lowest first: machine, names,
members, effects, lookups, builtins, library, relevance, parameters, invocation, assignment, calls,
expressions, settings, conditions, statements, interpreter.
"""
