"""Pages that work offline, as one file each."""
