"""Rows as Arrow, and so as Parquet."""

from collections.abc import Sequence
from typing import Any, Final

import pyarrow

from ...core.batches import batched, weight
from ...core.errors import ThreadtoneError
from .rows import Rows, as_json

_BATCH: Final = 5_000
_TYPES: Final = {
    **{"integer": pyarrow.int64(), "real": pyarrow.float64(), "flag": pyarrow.bool_()},
    **{"time": pyarrow.timestamp("us", "UTC"), "day": pyarrow.date32()},
}


def arrow_batches(rows: Rows) -> pyarrow.RecordBatchReader:
    schema = pyarrow.schema([(name, _TYPES.get(kind, pyarrow.string())) for name, kind in rows.columns.items()])
    batches = (
        pyarrow.record_batch([_values(values) for values in zip(*batch, strict=True)], schema=schema)
        for batch in batched(rows, _BATCH, weight)
    )
    return pyarrow.RecordBatchReader.from_batches(schema, batches)


def arrow_table(names: Sequence[str], rows: Sequence[Sequence[Any]]) -> pyarrow.Table:
    """For a query's result, whose types only its values tell."""
    try:
        return pyarrow.table({name: _values([row[at] for row in rows]) for at, name in enumerate(names)})
    except pyarrow.ArrowException as error:
        raise ThreadtoneError(f"A column of that query has no one type ({error}). CAST it.") from None


def _values(values: Sequence[Any]) -> list[Any]:
    """JSON becomes text, since its fields may differ from row to row."""
    return [as_json(value) if isinstance(value, dict | list) else value for value in values]
