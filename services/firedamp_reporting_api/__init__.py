"""The REST API, the console and the reports."""
