"""Splits text without spaces into its most probable words."""
