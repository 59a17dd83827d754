"""Ways in for live readings. Each ends in `Backend.submit` with `Received`, and is registered in service.py."""
