"""Charts, wording and styles shared by every page."""
