"""Ten-minute forecasts with calibrated intervals, and their training."""
