"""A lagged network per event, and its paths to the target."""
