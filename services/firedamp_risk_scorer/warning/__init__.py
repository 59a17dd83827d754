"""The early warning that an operator gets."""
