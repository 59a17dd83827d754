"""`firedamp analyze`: the stages over a file, and the files that it writes."""
