"""CREATE MODEL and its kin, parsed into plain commands."""
