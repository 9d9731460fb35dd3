"""sgpnn-plus for data with line features: a conditional logit, with the curves and interactions that the data shows."""
