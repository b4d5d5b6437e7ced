"""The judge: a large language model that reads the comments where a better reading counts most."""
