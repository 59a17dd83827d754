"""The tables of the risk-evolution paper, by its own protocol."""
