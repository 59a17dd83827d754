"""Why gas rose: the site's recent history, the shift test on it, and the rules that name a cause."""
