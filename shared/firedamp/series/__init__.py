"""Computations over readings that more than one stage needs."""
