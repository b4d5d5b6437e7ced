"""The names of projects. Each becomes part of a file's, a schema's and a Kafka topic's name."""

import re
from typing import Final

DEFAULT: Final = "default"
"""The database as it is with no project named."""
NAME: Final = re.compile(r"[a-z0-9][a-z0-9_-]{0,39}")


def project_name(written: str) -> str:
    """In lower case, since some file systems would take Tea and tea for one and others for two."""
    if not (written.isascii() and NAME.fullmatch(name := written.lower())):
        raise ValueError("should be 1 to 40 of a-z, 0-9, - and _, with a letter or a digit first, such as kettles")
    return name
