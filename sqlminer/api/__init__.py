"""The warehouse and model handles."""
