"""Quality figures of scored rows."""
