"""Cross-validation, and choosing among algorithms and options by it."""
