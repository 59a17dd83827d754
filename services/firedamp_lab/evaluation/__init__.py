"""`firedamp evaluate`: `run` drives `warning` and `paper`, `forecast` stands alone, and `page` writes all three."""
