"""The SASICM multi-task head."""
