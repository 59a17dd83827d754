"""The simulator, baselines and evaluation."""
