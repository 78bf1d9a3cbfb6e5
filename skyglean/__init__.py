"""Vet astronomical image stamps, with a ranker that learns from every label."""

__version__ = "0.2.0"
