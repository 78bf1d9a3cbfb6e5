"""A simulated three-epoch survey for distant Solar System objects."""
