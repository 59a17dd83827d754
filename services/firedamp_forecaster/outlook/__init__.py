"""The outlook for the next shift, learned from the site's own hourly peaks."""
