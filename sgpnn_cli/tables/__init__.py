"""From a file or a DataFrame to typed columns. Nothing here knows of rankings."""
