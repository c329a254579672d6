"""Reads score and metric files as people save them."""
