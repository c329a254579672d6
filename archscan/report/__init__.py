"""Turns saved results into text and files. Never reads source."""
