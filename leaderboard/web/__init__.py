"""What every request may need: middleware, logs, the work queue, and where files are."""
