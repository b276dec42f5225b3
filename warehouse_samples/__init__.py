"""Sample tables. Each loader takes a DuckDB connection, and never replaces a table that is there."""

from .loaders import load_flights, load_retail, load_textbook

__all__ = ["load_flights", "load_retail", "load_textbook"]
