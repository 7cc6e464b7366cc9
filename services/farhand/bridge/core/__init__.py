"""Routing, sessions, turns and needs."""
