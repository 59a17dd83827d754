"""The JSON routes, a module for each kind of thing."""
