"""Labels, retraining, the registry and the gate."""
