"""What a dataset says: the labels' worths, what they depend on, and which segments of the rows differ."""
