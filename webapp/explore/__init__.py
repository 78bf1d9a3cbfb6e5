"""Look at a whole dataset: tables, maps, cross-matches and labelling in bulk."""
