"""The mine's plan: its picture, what is placed on it, the schematic that stands in for it, and replays of events."""
