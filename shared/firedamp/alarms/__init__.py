"""What the alert grader, the API and the reports must agree on: the alarm life cycle and alarm load."""
