"""How people get in: the first sign-in of a new installation, and passwords."""
