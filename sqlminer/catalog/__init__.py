"""Stored models and their versions."""
