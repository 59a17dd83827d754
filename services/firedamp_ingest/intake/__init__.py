"""What the sources share, between a reading as it was sent and `Received` on its topic."""
