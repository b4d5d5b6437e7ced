"""threadtone inside a Faust app of your own, on a topic whose messages have your own shape.

    export THREADTONE_KAFKA=127.0.0.1:9092
    python examples/faust_app.py seed
    python examples/faust_app.py worker --without-web --loglevel info
    threadtone sql "SELECT comment_id, target, expression, meant FROM opinion_facts"

Without --without-web, Faust serves its own pages on every interface.
"""

import os
from typing import Any

import faust

from threadtone import Comment
from threadtone.streams.plugin import attach

app = faust.App("shop-reviews", broker=f"kafka://{os.environ.get('THREADTONE_KAFKA', '127.0.0.1:9092')}")
events = app.topic("shop.events", partitions=4)


def to_comment(event: dict[str, Any]) -> Comment | None:
    if event["type"] != "review":
        return None
    review = event["review"]
    return Comment(platform="shop", id=review["id"], text=review["body"], thread_id=review["sku"])


attach(app, events, to_comment)


@app.command()
async def seed() -> None:
    """Create the topic, and send it a few events."""
    await events.maybe_declare()
    for event in (
        {"type": "review", "review": {"id": 1, "sku": "kettle", "body": "The lid is flimsy, but I love the spout."}},
        {"type": "order", "order": {"sku": "kettle"}},
        {"type": "review", "review": {"id": 2, "sku": "kettle", "body": "Delivery is quick and the price is fair."}},
    ):
        await (await events.send(value=event))


if __name__ == "__main__":
    app.main()
