"""Ranked lists: items, friends, neighbours and clusters."""
