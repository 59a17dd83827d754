"""Our forecasters beside their rivals, on the last fifth of an export."""
