"""Checks of what was read. Each is a function whose docstring is its rule.

A file is refused only if it has two readings or leaks its labels, and the message names a way through. What is merely
worth a look is a remark.
"""
