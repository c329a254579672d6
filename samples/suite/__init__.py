"""A behaviour suite for the sample harnesses, driven by a scripted model."""
