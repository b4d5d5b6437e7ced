"""What the judge is asked: the comments that want it, their threads, and the ledger of requests."""
