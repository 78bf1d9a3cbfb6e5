"""Copy everything that is stored into one file, and bring it back."""
