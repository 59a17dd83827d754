"""The stage contract and its runners."""
