"""Reading a mine's OPC UA server. Nothing is ever written to it."""
