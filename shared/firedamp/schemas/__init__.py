"""Versioned messages, the topics that carry them, and a reader. It is also built as a wheel of its own."""
