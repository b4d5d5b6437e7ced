"""Comments, dictionaries and data frames, as the rows that a file of them would give."""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any

from ...core.comments import Comment
from ...core.errors import ThreadtoneError
from .rows import Record, Row, Table


def rows_in(data: Any, name: str) -> Table:
    """A frame reads as Parquet does, and the rest as JSON Lines. No library of frames is imported."""
    if hasattr(data, "itertuples"):
        # Arrow would refuse a column of mixed types, which pandas often makes of a spreadsheet.
        records, is_json = _pandas_records(data), False
    elif hasattr(data, "__arrow_c_stream__"):
        records, is_json = _arrow_records(data), False
    else:
        is_one = isinstance(data, Comment | Mapping) or not isinstance(data, Iterable)
        records, is_json = map(_record, [data] if is_one else data), True
    for number, record in enumerate(records, 1):
        yield Row(f"{name}: row {number}", record, is_json=is_json)


def _record(item: object) -> Record:
    if isinstance(item, Comment):
        record = {field.name: getattr(item, field.name) for field in dataclasses.fields(item)}
        return record | {"platform": None} if item.platform == "unknown" else record
    if isinstance(item, Mapping):
        return {str(key): value for key, value in item.items()}
    raise ThreadtoneError(
        f"A {type(item).__name__} is no comment. Give a file's path, a DataFrame, or a list of Comment objects or "
        'dictionaries, such as [{"text": "Too slow."}].'
    )


def _pandas_records(frame: Any) -> Iterable[Record]:
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    names = [str(name) for name in frame.columns]
    for row in frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None):
        yield {name: cell.tolist() if hasattr(cell, "tolist") else cell for name, cell in zip(names, row, strict=True)}


def _arrow_records(table: Any) -> Iterable[Record]:
    import pyarrow

    from .parquet import records_of

    try:
        for batch in pyarrow.RecordBatchReader.from_stream(table):
            yield from records_of(batch)
    except pyarrow.ArrowException as error:
        raise ThreadtoneError(f"Cannot read that table ({error}). Give a DataFrame with a column of texts.") from None
