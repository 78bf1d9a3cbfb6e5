"""Astrometry in and out: ADES, 80-column lines and tables, and positions measured on stamps."""
