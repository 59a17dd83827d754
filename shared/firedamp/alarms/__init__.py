"""What all who handle alarms must agree on: their life cycle, what is out of service, and alarm load."""
