"""Search the archive along the orbits that known detections allow."""
