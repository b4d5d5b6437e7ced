"""What a team would assemble without threadtone: two `transformers` pipelines on XLM-R base.

One tags tokens and one classifies. Their heads are untrained, which costs the same as trained ones. They get plain
texts and our attention kernels, read no context and write no SQL, all of which favours them.
"""

import time
from collections.abc import Sequence
from pathlib import Path

import torch
from transformers import (
    AutoConfig,
    AutoModelForSequenceClassification,
    AutoModelForTokenClassification,
    AutoTokenizer,
    pipeline,
)

from threadtone.models.network.encoder import attention_for_any_shape

ENCODER = "FacebookAI/xlm-roberta-base"


def baseline_rates(
    texts: Sequence[str], device: str, batch_sizes: Sequence[int], random_weights: Path | None = None
) -> dict[str, float]:
    """Comments a second for each batch size, over texts sorted by length. A GPU runs in half precision.

    `random_weights` is a folder with the encoder's config and tokenizer alone, for a machine with no hub.
    """
    source, dtype = random_weights or ENCODER, torch.float32 if device == "cpu" else torch.float16
    tokenizer = AutoTokenizer.from_pretrained(source, model_max_length=512)
    tagger, classifier = (
        pipeline(
            task,
            model=kind.from_config(AutoConfig.from_pretrained(source), dtype=dtype).eval()
            if random_weights
            else kind.from_pretrained(source, dtype=dtype),
            tokenizer=tokenizer,
            device=device,
        )
        for task, kind in (
            ("token-classification", AutoModelForTokenClassification),
            ("text-classification", AutoModelForSequenceClassification),
        )
    )
    ordered, rates = sorted(texts, key=len), {}
    for size in batch_sizes:
        for timed in (ordered[:size], ordered):
            started = time.perf_counter()
            with attention_for_any_shape():
                tagger(timed, batch_size=size)
                classifier(timed, batch_size=size, truncation=True)
        rates[f"batch_{size}"] = round(len(texts) / (time.perf_counter() - started), 1)
    return rates
