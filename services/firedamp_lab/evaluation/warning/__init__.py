"""The warning beside its baselines, over the continuous stream."""
