"""`core.intervals.net_interval` as SQL for the views, over a tally that goes by `t`."""

from typing import Final

from ...core.intervals import MENDED_BY_LABELS, STANDARD_ERRORS, SUBJECT_ERROR

NET: Final = "CAST(t.positive - t.negative AS DOUBLE PRECISION) / t.comments"

_TOTAL = "CAST(t.comments + 2 AS DOUBLE PRECISION)"
_CENTRE = f"((t.positive - t.negative) / {_TOTAL})"
_CHANCE = f"((t.positive + t.negative + 2) / {_TOTAL} - {_CENTRE} * {_CENTRE}) / {_TOTAL}"
_MODEL = f"{SUBJECT_ERROR**2} * (1 - {MENDED_BY_LABELS} * t.labelled / t.comments)"
_REACH = f"{STANDARD_ERRORS} * SQRT({_CHANCE} + {_MODEL})"

NET_LOW: Final = f"{{greatest}}(-1.0, {{least}}({NET}, {_CENTRE} - {_REACH}))"
NET_HIGH: Final = f"{{least}}(1.0, {{greatest}}({NET}, {_CENTRE} + {_REACH}))"
