"""The shapes of requests and answers that several routes share, as JSON and as CSV."""
