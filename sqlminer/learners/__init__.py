"""Options in, model out."""
