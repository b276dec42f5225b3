"""Fitted models as frozen data, each with its scoring SQL."""
