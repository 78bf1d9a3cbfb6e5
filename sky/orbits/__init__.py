"""Orbits from short arcs, and the parts of the sky that they allow."""
