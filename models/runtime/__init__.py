"""The engines that run a trained network."""
