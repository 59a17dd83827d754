"""The outlook for the next shift: what is stored of it, how it has scored, and what the console shows."""
