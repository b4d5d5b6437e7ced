"""Which disk is full. SQLite has one error for the database's own and for that of its temporary files."""

import os
import shutil
import sqlite3
from pathlib import Path

from sqlalchemy.exc import StatementError


def is_out_of_space(error: StatementError) -> bool:
    return getattr(error.orig, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL


def advice_on_space(database: Path) -> str:
    """It blames the one with less room."""
    # In the order in which SQLite tries them. On Windows it takes TEMP.
    choices = (*map(os.environ.get, ("SQLITE_TMPDIR", "TMPDIR", "TEMP")), "/var/tmp", "/usr/tmp", "/tmp", ".")
    temporary = next((each for each in choices if each and os.access(each, os.W_OK)), ".")
    own, other = (shutil.disk_usage(folder).free for folder in (database.absolute().parent, temporary))
    if other < own or database.is_relative_to(temporary):
        return f"The folder for temporary files, {temporary}, is too full. Free some space there, or set TMPDIR."
    return f"The disk of the database {database} is too full. Free some space there, and try again."
