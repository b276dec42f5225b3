"""The one place where SQL runs."""
