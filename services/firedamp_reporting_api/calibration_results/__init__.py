"""What each calibration found, and whether it passed."""
