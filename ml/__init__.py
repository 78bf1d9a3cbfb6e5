"""Features, rankers, classifiers and their evaluation: arrays in, arrays out."""
