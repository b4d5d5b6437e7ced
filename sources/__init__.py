"""Where comments come from."""

from pathlib import Path
from typing import Final

SAMPLE_FEED: Final = Path(__file__).with_name("sample.jsonl")
