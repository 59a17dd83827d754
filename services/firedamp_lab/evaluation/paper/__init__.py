"""The tables of the risk-evolution paper, by its own protocol."""

# In the paper's order.
PAPER_TABLES = (*(f"paper-table-{number}" for number in range(3, 12)), "paper-path-depth")
