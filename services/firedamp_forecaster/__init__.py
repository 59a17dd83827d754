"""Ten-minute forecasts with calibrated intervals, and their training.

Live, `stage` averages frames into `minutes`, takes trailing windows of them (`recent`), builds `features` from those,
and passes them to the online `learner`. A predictor (`predictors`) chooses the input sensors, and adds the output of
the trained `trees`, `small_kan`, their `blend`, or the `paper` model. `training` runs a target's `history` through the
same code, and keeps the one of the `candidates` with the best `scores`.
"""
