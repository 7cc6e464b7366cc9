"""Sessions, turns, needs and commands. It trusts what policy admitted and what the desk says."""
