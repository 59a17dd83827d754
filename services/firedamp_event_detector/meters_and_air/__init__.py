"""Finds lost air, falling pressure and suspect methane meters."""
