"""From a comment to what an encoder reads: cleaning, tokens, windows and routing."""
