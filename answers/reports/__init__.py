"""A subject's report: what was found, its words, and the formats that it is written in."""
