"""What a model's folder may not have. Each refusal names its cause, before any program is built."""

import json
import re
import sys

import numpy as np
import pytest

import reside
from checkpoints import small_tensors, write_folder, write_safetensors

NORM = "model.norm.weight"
LLAMA3 = {"rope_type": "llama3", "factor": 8, "low_freq_factor": 1, "high_freq_factor": 4}


def assert_refused(folder, words: str) -> None:
    with pytest.raises(reside.Error, match=re.escape(words)):
        reside.LanguageModel(folder, "cpu")


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"model_type": "mistral"}, '"model_type" is "mistral"'),
        ({"model_type": None}, 'lacks "model_type"'),
        ({"architectures": ["LlamaForSequenceClassification"]}, "LlamaForSequenceClassification"),
        ({"quantization_config": {"bits": 4}}, "quantization_config"),
        ({"attn_logit_softcapping": 50}, "attn_logit_softcapping"),
        ({"auto_map": {"AutoModel": "own.Model"}}, "auto_map"),
        ({"sliding_window": 16}, "sliding_window"),
        ({"layer_types": ["full_attention", "sliding_attention"]}, "sliding_attention"),
        (
            {"model_type": "qwen2", "use_sliding_window": True, "max_window_layers": 1},
            "sliding windows",
        ),
        ({"rope_scaling": {"type": "yarn", "factor": 4}}, '"rope_scaling.type" is "yarn"'),
        ({"rope_parameters": {"rope_type": "dynamic", "factor": 2}}, "dynamic"),
        ({"rope_scaling": LLAMA3 | {"beta": 1}}, "rope_scaling.beta"),
        ({"rope_scaling": LLAMA3 | {"factor": None}}, 'lacks "rope_scaling.factor"'),
        ({"rope_scaling": LLAMA3, "rope_parameters": {"rope_theta": 9}}, "Keep one"),
        ({"rope_scaling": "llama3"}, "must be an object"),
        ({"partial_rotary_factor": 0.5}, "partial_rotary_factor"),
        ({"rope_interleaved": True}, "rope_interleaved"),
        ({"is_causal": False}, "is_causal"),
        ({"hidden_act": "mish"}, "mish"),
        ({"hidden_size": "128"}, '"hidden_size" is "128"'),
        ({"num_attention_heads": 0}, "num_attention_heads"),
        ({"num_key_value_heads": 3}, "must divide"),
        ({"num_hidden_layers": 10**6}, "the most is 1024"),
        ({"eos_token_id": "</s>"}, "eos_token_id"),
        ({"num_hidden_layers": 3}, "lacks the tensor model.layers.2."),
        ({"num_hidden_layers": 1}, "would not use: model.layers.1."),
        ({"attention_bias": True}, "q_proj.bias"),
        ({"vocab_size": 251}, "has the shape [250, 128], and config.json needs [251, 128]"),
        ({"tie_word_embeddings": True}, "lm_head.weight differs"),
    ],
)
def test_refuses_a_setting(tmp_path, settings, words):
    assert_refused(write_folder(tmp_path, **settings), words)


@pytest.mark.parametrize(
    ("name", "dtype", "words"),
    [
        ("model.layers.0.self_attn.q_proj.bias", np.float32, "would not use: model.layers.0.self"),
        ("norm.weight", np.float32, "has both"),
        (NORM, np.int8, "dtype I8"),
    ],
)
def test_refuses_a_tensor(tmp_path, name, dtype, words):
    assert_refused(write_folder(tmp_path, small_tensors() | {name: np.ones(128, dtype)}), words)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda whole: whole[:-1], "cut short"),
        (lambda whole: whole[:100], "cut short"),
        (lambda whole: b"", "cut short"),
        (lambda whole: whole + b"\0", "inconsistent"),
        (lambda whole: whole.replace(b"{", b"?", 1), "not JSON"),
        (lambda whole: b"<!DOCTYPE html>", "not a safetensors file"),
        (lambda whole: b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ],
)
def test_refuses_a_damaged_file(tmp_path, change, words):
    file = write_folder(tmp_path) / "model.safetensors"
    file.write_bytes(change(file.read_bytes()))
    assert_refused(tmp_path, words)


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ({"dtype": "F32"}, "has 256 bytes"),
        ({"shape": [2**59, 2**59]}, "has 256 bytes"),
        ({"shape": [-128]}, "needs a dtype, a shape"),
        ({"data_offsets": [0, 256]}, "overlaps"),
        ({"data_offsets": [2**64 - 1, 255]}, "two offsets"),
    ],
)
def test_refuses_an_inconsistent_header(tmp_path, entry, words):
    file = write_folder(tmp_path) / "model.safetensors"
    write_safetensors(file, small_tensors(), lambda header: header[NORM].update(entry))
    assert_refused(tmp_path, words)


@pytest.mark.parametrize(
    ("places", "words"),
    [
        ({"more": "part-2.safetensors"}, "part-2.safetensors, which is missing"),
        ({"more": "part-0.safetensors"}, "lacks more"),
        ({NORM: "part-0.safetensors"}, NORM),
        ({NORM: "../part-1.safetensors"}, "beside its index"),
    ],
)
def test_refuses_an_index_that_does_not_fit_its_shards(tmp_path, places, words):
    index = write_folder(tmp_path, shards=2) / "model.safetensors.index.json"
    whole = json.loads(index.read_text())["weight_map"]
    index.write_text(json.dumps({"weight_map": whole | places}))
    assert_refused(tmp_path, words)


def test_refuses_a_folder_that_is_not_a_model(tmp_path, monkeypatch):
    assert_refused(tmp_path / "absent", "absent is not a folder")
    assert_refused(tmp_path, "config.json")
    (write_folder(tmp_path) / "model.safetensors").rename(tmp_path / "pytorch_model.bin")
    assert_refused(tmp_path, "pytorch_model.bin")
    (tmp_path / "adapter_config.json").write_text("{}")
    assert_refused(tmp_path, "adapters")
    (tmp_path / "generation_config.json").write_text("{")
    assert_refused(tmp_path, "generation_config.json is not JSON")
    (tmp_path / "config.json").write_text('{"model_type": ' + "[" * 10**5 + "]" * 10**5 + "}")
    (tmp_path / "generation_config.json").unlink()
    assert_refused(tmp_path, '"model_type" is a list')
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    assert_refused("some/name", "extra [hub]")
