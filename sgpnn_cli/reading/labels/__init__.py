"""Columns as rankings, with a file for each form in which people write one."""
