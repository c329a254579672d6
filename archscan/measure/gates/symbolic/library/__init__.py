"""Models that stand in for libraries: one file for each subject, which registers them with `registry`."""
