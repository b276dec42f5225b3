"""Split search, the grower and pruning."""
