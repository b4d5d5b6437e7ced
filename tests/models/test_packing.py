import numpy as np
import pytest
import torch
from transformers import RobertaConfig, RobertaModel

from threadtone import Passage
from threadtone.models.network.encoder import Encoder
from threadtone.models.network.packing import Packing
from threadtone.models.spec import Spec
from threadtone.models.text.windows import readings_of

PASSAGES = [Passage("I love the kettle " * times, parent="The new editor is out.") for times in (1, 2, 3, 9, 20, 45)]


@pytest.fixture(params=["bert", "roberta"])
def encoder(request, tiny_model, tokenizer, tmp_path):
    if request.param == "roberta":
        sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
        RobertaModel(RobertaConfig(vocab_size=tokenizer.size, **sizes)).save_pretrained(tmp_path)
    return Encoder(
        Spec("", rank=0, width=12), tmp_path if request.param == "roberta" else tiny_model / "encoder"
    ).eval()


@pytest.mark.parametrize("budget", [1, 10_000])
def test_a_packed_window_is_encoded_as_if_alone(encoder, tokenizer, budget):
    readings = [reading for each in readings_of(PASSAGES, tokenizer) for reading in each]
    packing = Packing(readings)
    vectors = torch.cat([encoder(*batch) for batch in packing.encoder_batches(budget)])
    for reading, places in zip(readings, packing.layout(np.arange(len(readings))).places, strict=True):
        tokens = encoder.transformer(input_ids=torch.from_numpy(reading.own.ids)[None]).last_hidden_state[0]
        alone = encoder.norm(encoder.projection(tokens[reading.own.firsts]))
        torch.testing.assert_close(vectors[places[: len(reading.own)]], alone, atol=1e-4, rtol=0)


def test_short_windows_share_rows(tokenizer):
    passages = [Passage("good " * times) for times in range(1, 31)]
    [batch] = Packing([each[0] for each in readings_of(passages, tokenizer)]).encoder_batches(10_000)
    assert batch.ids.numel() < 1.1 * sum(times + 2 for times in range(1, 31))
