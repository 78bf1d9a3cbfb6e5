"""Search rejected candidates along the orbits that accepted ones allow."""
