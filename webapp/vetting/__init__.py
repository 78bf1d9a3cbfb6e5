"""The queue, and the pages on which people answer it."""
