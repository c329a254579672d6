"""What lint must know about Python itself: its grammar by version, and its manifests."""
