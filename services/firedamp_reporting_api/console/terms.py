"""The console's words for the API's codes."""

from firedamp_presentation.language import N_, TranslatedTable

COLOURS = TranslatedTable(
    {"green": N_("green"), "blue": N_("blue"), "orange": N_("orange"), "red": N_("red"), "unknown": N_("unknown")}
)
DIRECTIONS = TranslatedTable({"rising": N_("▲ rising"), "falling": N_("▼ falling"), "steady": N_("steady")})
SUBSYSTEMS = TranslatedTable(
    {
        "methane": N_("methane"),
        "ventilation": N_("ventilation"),
        "environment": N_("environment"),
        "drainage": N_("drainage"),
        "operation": N_("operation"),
        "atmosphere": N_("atmosphere"),
        "derived": N_("derived"),
    }
)
MODEL_STATES = TranslatedTable({"in_force": N_("In force"), "shadow": N_("Shadow"), "stored": N_("Stored")})
