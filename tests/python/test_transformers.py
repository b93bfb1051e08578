"""Logits beside transformers', for small random checkpoints that it saves and for real models."""

import json
import signal
import subprocess
import sys

import numpy as np
import pytest

import reside
from checkpoints import change_json
from support import REPOSITORY, run_python

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
hub = pytest.importorskip("huggingface_hub")

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
GPT2 = "openai-community/gpt2"
QUESTION = "What is the capital of France?"
IDS = np.random.default_rng(0).integers(250, size=48).tolist()
SMALL = {
    "vocab_size": 250,
    "hidden_size": 96,
    "intermediate_size": 160,
    "num_hidden_layers": 2,
    "num_attention_heads": 3,
    "num_key_value_heads": 1,
    "max_position_embeddings": 128,
}
LLAMA3 = {
    "rope_type": "llama3",
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 32,
}
FAMILIES = {
    "llama": (
        torch.bfloat16,
        SMALL
        | {"head_dim": 64, "attention_bias": True, "mlp_bias": True}
        | {"rope_parameters": LLAMA3 | {"rope_theta": 500.0}},
    ),
    "qwen2": (torch.float16, SMALL | {"tie_word_embeddings": True}),
    "qwen3": (torch.float32, SMALL | {"head_dim": 128, "rms_norm_eps": 0.01}),
    "gpt2": (
        torch.float16,
        {"vocab_size": 250, "n_embd": 96, "n_layer": 2, "n_head": 3, "n_positions": 128}
        | {"scale_attn_by_inverse_layer_idx": True, "activation_function": "gelu"},
    ),
}


def save(family: str, folder):
    """No gain is 1 and no bias 0, as they would be from transformers' own start."""
    dtype, settings = FAMILIES[family]
    config = transformers.AutoConfig.for_model(family, **settings)
    model = transformers.AutoModelForCausalLM.from_config(config)
    torch.manual_seed(0)
    for name, each in model.named_parameters():
        is_gain = each.ndim == 1 and name.endswith("weight")
        torch.nn.init.normal_(each, float(is_gain), 0.3 if each.ndim == 1 else 0.1)
    model.to(dtype).save_pretrained(folder, max_shard_size="1GB" if family == "gpt2" else "200KB")
    return folder


class Reference:
    """transformers' logits in float32, and how far from those its bf16 run is."""

    def __init__(self, model, ids) -> None:
        def run(dtype):
            loaded = transformers.AutoModelForCausalLM.from_pretrained(model, dtype=dtype)
            with torch.no_grad():
                return loaded(torch.tensor([ids])).logits[0].float().numpy()

        self.exact = run(torch.float32)
        self.allowed = self._errors(run(torch.bfloat16))

    def _errors(self, logits):
        return np.array([np.abs(logits - self.exact).max(), np.std(logits - self.exact)])

    def ratio(self, logits) -> float:
        """Of the largest and the typical error, the worse beside bf16's."""
        ratio = float((self._errors(logits) / self.allowed).max())
        print(f"the error is {ratio:.3f} of bf16's")
        return ratio


@pytest.mark.parametrize("family", FAMILIES)
def test_a_family_agrees(family, device, tmp_path):
    logits = reside.LanguageModel(save(family, tmp_path), device).logits(IDS)
    assert Reference(tmp_path, IDS).ratio(logits) <= 1
    assert logits.tobytes() == reside.LanguageModel(tmp_path, "cpu").logits(IDS).tobytes()


def test_the_comparison_catches_planted_mistakes(tmp_path):
    from safetensors.torch import load_file, save_file

    reference = Reference(save("llama", tmp_path), IDS)

    def ratio(**changes):
        change_json(tmp_path / "config.json", **changes)
        return reference.ratio(reside.LanguageModel(tmp_path, "cpu").logits(IDS))

    # As transformers 4 spells it.
    assert ratio(rope_parameters=None, rope_theta=500, rope_scaling=LLAMA3 | {"factor": 4}) > 2
    assert ratio(rope_scaling=LLAMA3) <= 1
    bias = "model.layers.1.self_attn.k_proj.bias"
    index = json.loads((tmp_path / "model.safetensors.index.json").read_text())
    shard = tmp_path / index["weight_map"][bias]
    tensors = {name: each * (name != bias) for name, each in load_file(shard).items()}
    save_file(tensors, shard)
    assert ratio() > 2


def real(name: str, device, **options) -> reside.LanguageModel:
    try:
        hub.hf_hub_download(name, "model.safetensors")
    except Exception as error:
        pytest.skip(f"{name} can't be downloaded: {error}")
    return reside.LanguageModel(name, device, **options)


@pytest.fixture(scope="module")
def smol(device):
    with real(SMOL, device) as model:
        yield model


def prose(model, count: int) -> list[int]:
    return model.encode((REPOSITORY / "tests" / "python" / "prose.txt").read_text())[:count]


def test_smollm2_agrees_and_answers(smol):
    ids = prose(smol, 32)
    assert Reference(SMOL, ids).ratio(smol.logits(ids)) <= 1
    reply = smol.generate(smol.encode([{"role": "user", "content": QUESTION}]))
    assert "Paris" in smol.decode(reply)
    assert reply[-1] == smol.tokenizer.eos_token_id


def test_gpt2_agrees(device):
    with real(GPT2, device) as model:
        ids = prose(model, 32)
        assert Reference(GPT2, ids).ratio(model.logits(ids)) <= 1


def test_int8_keeps_the_perplexity_within_a_hundredth(smol):
    ids = prose(smol, 257)

    def perplexity(model) -> float:
        logits = torch.from_numpy(model.logits(ids[:-1]))
        return torch.nn.functional.cross_entropy(logits, torch.tensor(ids[1:])).exp().item()

    with real(SMOL, smol.device, int8=True) as rounded:
        assert 0 < abs(perplexity(rounded) / perplexity(smol) - 1) < 0.01


@pytest.mark.parametrize("name", [SMOL, GPT2])
def test_loading_takes_little_more_memory_than_the_weights(name, device):
    script = """if True:
        import pathlib, re, sys, reside
        def peak():
            return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
        device, folder = reside.Device(sys.argv[1]), pathlib.Path(sys.argv[2])
        before = peak()
        reside.LanguageModel(folder, device)
        print((peak() - before) / (folder / "model.safetensors").stat().st_size)
    """
    ended = run_python("-c", script, device.id, real(name, device).folder)
    assert float(ended.stdout or "nan") <= 1.3, ended.stderr


def test_text_comes_in_whole_characters(smol):
    text = "Grüße, 世界 🙂!"
    tokens = smol.encode(text)
    assert any("\ufffd" in smol.decode([token]) for token in tokens)
    assert "".join(reside._text.pieces(smol.tokenizer, tokens)) == text


def test_the_command_holds_a_chat_and_stops_at_ctrl_c(smol):
    command = [sys.executable, "-m", "reside._generate", SMOL, "--device", smol.device.id, "--json"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    messages = []
    with subprocess.Popen([*command, "--max-new-tokens", "10"], text=True, **pipes) as chat:
        for turn in (QUESTION, "And of Italy?"):
            print(turn, file=chat.stdin, flush=True)
            messages.append({"role": "user", "content": turn})
            tokens = smol.generate(smol.encode(messages), 10)
            messages.append({"role": "assistant", "content": smol.decode(tokens)})
            said = json.loads(chat.stdout.readline())
            assert said == {"text": smol.decode(tokens), "tokens": tokens}
        next(line for line in chat.stderr if line.startswith("loading"))
        next(line for line in chat.stderr if line.endswith("tokens a second\n"))
        chat.send_signal(signal.SIGINT)
        assert chat.wait(60) == 130
