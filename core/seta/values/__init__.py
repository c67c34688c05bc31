"""Copying, identifying and storing whatever models take and return."""
