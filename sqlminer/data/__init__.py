"""From a source to a staged table of bin codes."""
