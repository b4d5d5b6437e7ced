"""Parquet files, a few rows at a time."""

from typing import IO, Final

import pyarrow
from pyarrow.parquet import ParquetFile

from ...core.errors import ThreadtoneError
from .rows import MAX_LINE_LENGTH, Record, Row, Table, too_long

# Parquet states sizes for groups of rows only, so the limit on a row is held against their mean.
_MOST_ROWS: Final = 1_000


def parquet_rows(file: IO[bytes], name: str) -> Table:
    number = 0
    try:
        parquet = ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
        for index in range(parquet.num_row_groups):
            group = parquet.metadata.row_group(index)
            mean = group.total_byte_size // max(group.num_rows, 1) + 1
            if mean > MAX_LINE_LENGTH:
                raise ThreadtoneError(f"A row of {name} after row {number:,} is {too_long()}. Shorten it.")
            for batch in parquet.iter_batches(min(_MOST_ROWS, MAX_LINE_LENGTH // mean), [index], use_threads=False):
                for record in records_of(batch):
                    number += 1
                    yield Row(f"{name}: row {number}", record)
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise ThreadtoneError(f"{name} is not a sound Parquet file ({error}). Export it again.") from None


def records_of(batch: pyarrow.RecordBatch) -> list[Record]:
    schema = pyarrow.schema([field.with_type(_in_microseconds(field.type)) for field in batch.schema])
    return batch.cast(schema, safe=False).to_pylist()


def _in_microseconds(kind: pyarrow.DataType) -> pyarrow.DataType:
    """Python's times hold no nanoseconds, which pandas writes."""
    return pyarrow.timestamp("us", kind.tz) if pyarrow.types.is_timestamp(kind) else kind
