"""Risk, its stages, the persistence trigger and the early warning."""
