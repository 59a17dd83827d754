"""The exceedance register, events and unobserved time."""
