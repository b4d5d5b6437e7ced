"""From comments to results: the batch step, collecting, rollout and chores."""
