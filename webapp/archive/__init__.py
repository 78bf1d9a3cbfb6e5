"""Rejected candidates, whoever or whatever set them aside."""
