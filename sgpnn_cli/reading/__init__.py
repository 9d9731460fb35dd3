"""From a table to rankings: the role of each column, and every form in which people write a ranking."""
