"""Versioned messages and the topic catalogue. Needs only msgspec and NumPy."""
