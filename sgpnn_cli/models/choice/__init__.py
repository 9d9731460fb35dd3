"""sgpnn-plus on lines: a conditional logit, and boosted trees where held-out rows show that it misses something."""
