"""The matched-filter shift-and-stack search."""
