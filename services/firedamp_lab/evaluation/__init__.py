"""`firedamp evaluate`: our warning beside its baselines, by two protocols, and the page for it and the forecasts."""
