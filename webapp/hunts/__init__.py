"""Hunts: one question put to a dataset, with its labels, rankings and finds."""
