"""Identifiers, typed literals, expressions and template rendering."""
