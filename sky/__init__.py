"""Astronomy: file formats, the dataset store, stamp rendering, orbits and simulation."""
