"""Stacks of registered difference images, and the tracks that a search finds in them."""
