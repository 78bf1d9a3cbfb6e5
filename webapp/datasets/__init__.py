"""Datasets, their batches and cuts, and the pictures of their candidates."""
