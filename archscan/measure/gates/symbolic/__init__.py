"""Symbolic execution of a Python harness, from its entry point to the effects of one tool call.

It reads syntax trees. No scanned code is imported, compiled or run, and libraries are stood in for by models.
The machine is one object, built in layers so that each file has one job. Lowest first: state, branching, modules,
attributes, comparisons, subscripts, iteration, classes, calls, operators, expressions, patterns, statements,
handlers, loops, generators, outside, machine. `entries` starts it, `scripts` drives it and `findings` reads the result.
"""
