"""The kernel: additive statistics by node, feature and bin."""
