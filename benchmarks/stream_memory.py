"""A worker's resident memory while it works off a backlog, at each tenth of the way.

    python benchmarks/stream_memory.py [FILE...] [--messages N] [--model MODEL | --no-model]

It starts Apache Kafka and PostgreSQL. With no model named, it trains the tests' tiny one. Files give it real
comments, and are repeated if they hold too few. Linux only.
"""

import argparse
import os
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from feeds import read_feed, sized
from stream_rig import metric, report, running_worker, servers, use_stand_in

from threadtone import Comment
from threadtone.core.settings import load_settings
from threadtone.streams.publishing import publish


def threads(count: int) -> Iterator[Comment]:
    """No two texts are alike, so that no cache can stay small by luck."""
    for n in range(count):
        post = n - n % 50
        text = f"The battery is {('great', 'awful')[n % 2]}. What time is the update {n} out?"
        yield Comment(id=str(n), thread_id=str(post), parent_id=str(max(n - 3, post)), text=text)


def measure(comments: Sequence[Comment]) -> dict[str, object]:
    megabytes, count = {}, len(comments)
    with servers():
        publish(load_settings(), comments)
        with running_worker() as (port, _):
            for tenth in range(1, 11):
                while metric(port, "threadtone_messages_total") < count * tenth // 10:
                    time.sleep(0.5)
                megabytes[count * tenth // 10] = round(metric(port, "process_resident_memory_bytes") / 1e6)
    sizes = list(megabytes.values())
    return {"resident_mb_after": megabytes, "growth_mb_in_second_half": sizes[9] - sizes[4]}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--messages", type=int, default=100_000)
    parser.add_argument("--model")
    parser.add_argument("--no-model", action="store_true", help="measure all but the model")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        if options.no_model:
            use_stand_in()
        elif not options.model:
            import tiny

            options.model = tiny.build(Path(scratch))
        os.environ["THREADTONE_MODEL"] = str(options.model or "default")
        comments = sized(
            read_feed(options.files) if options.files else list(threads(options.messages)), options.messages
        )
        report(measure(comments))
