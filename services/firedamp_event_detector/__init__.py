"""Limit crossings, the exceedance register, events and sensor health."""
