"""What a run keeps count of: its jobs, its output folder, and each attempt's record and time."""
