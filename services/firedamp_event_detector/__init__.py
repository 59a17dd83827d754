"""The exceedance register, events, advisories and unobserved time."""
