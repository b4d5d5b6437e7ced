"""llama.cpp's server with a tiny model. It holds the model to the schema, so the answers are valid, if foolish."""

import json
import subprocess
from contextlib import suppress
from pathlib import Path

import gguf
import httpx
import ml_dtypes
import numpy as np
import pytest
from huggingface_hub import snapshot_download
from safetensors import deserialize
from servers import eventually, free_port

SERVER = Path(__file__).parents[2] / "build" / "llama" / "bin" / "llama-server"
MODEL, KEY = "HuggingFaceTB/SmolLM2-135M-Instruct", "SECRETofTHEtests"


def convert(folder, path):
    """llama.cpp reads only GGUF, and its package has no converter."""
    config, tokenizer, chat = (
        json.loads((folder / f"{name}.json").read_bytes()) for name in ("config", "tokenizer", "tokenizer_config")
    )
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    tokens = sorted(vocabulary := tokenizer["model"]["vocab"], key=vocabulary.get)
    special = {each["content"] for each in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if each in special else gguf.TokenType.NORMAL for each in tokens])
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_chat_template(chat["chat_template"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, stored in deserialize((folder / "model.safetensors").read_bytes()):
        tensor = np.frombuffer(stored["data"], ml_dtypes.bfloat16).reshape(stored["shape"]).astype(np.float32)
        if count := heads.get(name.split(".")[-2]):
            # The two libraries pair up the dimensions of a rotary embedding differently.
            tensor = tensor.reshape(count, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
        kind = gguf.GGMLQuantizationType.Q8_0 if tensor.ndim == 2 else gguf.GGMLQuantizationType.F32
        writer.add_tensor(names.get_name(name, [".weight"]), gguf.quantize(tensor, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@pytest.fixture
def llama(tmp_path, monkeypatch):
    if not SERVER.is_file():
        pytest.skip("llama.cpp has not been fetched; `make llama` does that, with micromamba")
    convert(Path(snapshot_download(MODEL, allow_patterns=["*.json", "model.safetensors"])), tmp_path / "tiny.gguf")
    url = f"http://127.0.0.1:{(port := free_port())}"
    options = json.dumps({"temperature": 0})
    for name, value in {"URL": f"{url}/v1", "MODEL": "tiny", "KEY": KEY, "OPTIONS": options}.items():
        monkeypatch.setenv(f"THREADTONE_JUDGE_{name}", value)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    flags = f"--model tiny.gguf --host 127.0.0.1 --port {port} --api-key {KEY} --ctx-size 2048 --threads 1 --parallel 1"

    def is_up():
        assert process.poll() is None, Path("log").read_text()[-4_000:]
        with suppress(httpx.TransportError):
            return httpx.get(f"{url}/health").is_success

    with Path("log").open("w") as log, subprocess.Popen([SERVER, *flags.split()], stdout=log, stderr=log) as process:
        try:
            eventually(is_up)
            yield
        finally:
            process.kill()


@pytest.mark.parametrize("new_db_url", ["sqlite"], indirect=True)
def test_a_real_server_checks_the_key_takes_the_schema_and_counts_tokens(post, llama, cli, rows, monkeypatch):
    post(a="My Brewlark leaks all over the table.", b="Which one did you buy?")
    with monkeypatch.context() as mistaken:
        mistaken.setenv("THREADTONE_JUDGE_KEY", "another")
        assert "answered 401: check THREADTONE_JUDGE_KEY" in cli("judge", code=1).stderr
    assert "2 comments judged in 1 requests" in cli("judge").stdout
    assert rows("SELECT subject, source, made_by FROM stance_labels") == [("Brewlark", "judge", "tiny")] * 2
    [(read, written)] = rows("SELECT input_tokens, output_tokens FROM judge_requests WHERE cost > 0")
    assert read > 500 > written > 10
