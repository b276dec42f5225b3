"""Views, score tables and files."""
