"""The only gate. It trusts the gate file and its own list of paired accounts, and nothing that a message says."""
