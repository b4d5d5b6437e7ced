import numpy as np
import onnxruntime
import torch
from transformers import RobertaConfig, RobertaModel

from threadtone.models.runtime.bert_graph import bert_graph


@torch.no_grad()
def test_int8_follows_a_roberta_whose_attention_reads_one_huge_channel():
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    roberta = RobertaModel(RobertaConfig(vocab_size=50, initializer_range=0.3, **sizes)).eval()
    attention = roberta.encoder.layer[0].attention
    roberta.embeddings.LayerNorm.bias[0] = 200
    attention.output.dense.bias[0] = -200
    for layer in (attention.self.query, attention.self.key, attention.self.value):
        layer.weight[:, 0] /= 200
    *samples, ids = torch.randint(2, 50, (5, 12))
    session = onnxruntime.InferenceSession(bert_graph(roberta, samples, None).SerializeToString())
    inputs = {"tokens": roberta.embeddings.word_embeddings(ids[None]).numpy(), "firsts": np.arange(12, dtype=np.int32)}
    [found], exact = session.run(None, inputs), roberta(ids[None]).last_hidden_state.numpy()
    assert np.linalg.norm(found - exact) / np.linalg.norm(exact) < 0.12
