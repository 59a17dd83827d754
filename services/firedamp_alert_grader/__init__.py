"""Forecast grades, the alarm life cycle and notifications."""
