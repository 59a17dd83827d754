"""Ten-minute forecasts with calibrated intervals, and their training.

`stage` aligns frames to `minutes`, whose `recent` past gives `clues` to a `learner`. One of the `predictors` says which
sensors are used, and what the trained `trees` or `paper` model adds. `training` runs a target's `history` through the
same code, and picks among `candidates` by their `scores`.
"""
