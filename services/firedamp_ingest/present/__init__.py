"""Each meter's present state, which is what alarms rest on. docs/ingest.md gives its rules under "Time"."""
