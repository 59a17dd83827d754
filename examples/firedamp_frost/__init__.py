"""A folder like this one, put in services/, is a service."""
