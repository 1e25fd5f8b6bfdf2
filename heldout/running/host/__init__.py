"""What the runner uses of this machine: its cache, its Docker engine and its network settings."""
