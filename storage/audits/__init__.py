"""Audits: comments drawn with known chances, and the estimates that their labels give."""
