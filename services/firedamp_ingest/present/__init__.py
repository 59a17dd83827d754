"""Each meter's present state, which is what alarms rest on. `tracker.py` explains how it is kept."""
