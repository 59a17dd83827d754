"""The commands: the one place that composes services."""
