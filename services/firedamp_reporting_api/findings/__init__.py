"""Findings: the cause that Firedamp offers, what a finding does to a verdict, and how often people agreed."""
