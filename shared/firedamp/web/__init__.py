"""What every Firedamp HTTP server has: known callers, limits on requests, and errors as problem details."""
