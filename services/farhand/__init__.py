"""Farhand's services."""
