"""Celery workers: claim a job, call `ml` or `sky`, record the result."""
