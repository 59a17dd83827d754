"""The queries and writes of the reporting API. Commands use them too, so nothing here imports the web framework."""
