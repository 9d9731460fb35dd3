"""Model files of format 1, which held each estimator's attributes, and their migration to today's states."""
