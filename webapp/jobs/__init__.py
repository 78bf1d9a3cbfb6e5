"""Background work, with progress, that survives a crash. The job row is the truth."""
