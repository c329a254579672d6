"""Where permissions, paths, errors and context handling live."""
