"""Carrying out what people ask for: its rules, its entry in the audit log, and its message to the pipeline."""
