"""Quality and speed of the default models, beside their peers, on many tables."""
