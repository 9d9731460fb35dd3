"""The statistics that methods, scores and explanations share, each written once."""
