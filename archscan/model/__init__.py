"""Every record that crosses a layer."""
