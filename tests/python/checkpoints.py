"""A small Llama's folder, written without any package of Hugging Face's."""

import json
import struct
from pathlib import Path

import numpy as np

CONFIG = {
    "model_type": "llama",
    "vocab_size": 250,
    "hidden_size": 128,
    "intermediate_size": 192,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
    "max_position_embeddings": 128,
}
_LAYER = {
    "input_layernorm": (128,),
    "self_attn.q_proj": (128, 128),
    "self_attn.k_proj": (64, 128),
    "self_attn.v_proj": (64, 128),
    "self_attn.o_proj": (128, 128),
    "post_attention_layernorm": (128,),
    "mlp.gate_proj": (192, 128),
    "mlp.up_proj": (192, 128),
    "mlp.down_proj": (128, 192),
}
_DTYPES = {"uint16": "BF16", "float32": "F32", "int8": "I8"}


def small_tensors() -> dict[str, np.ndarray]:
    """As the bits of bf16."""
    shapes = {"model.embed_tokens": (250, 128), "model.norm": (128,), "lm_head": (250, 128)}
    shapes |= {f"model.layers.{i}.{name}": each for i in (0, 1) for name, each in _LAYER.items()}
    random = np.random.default_rng(0)
    values = {name: random.normal(len(each) == 1, 0.1, each) for name, each in shapes.items()}
    return {
        f"{name}.weight": (each.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16)
        for name, each in values.items()
    }


def write_safetensors(path: Path, tensors, edit=lambda header: None) -> None:
    header, data = {}, b""
    for name, each in tensors.items():
        offsets = [len(data), len(data) + each.nbytes]
        header[name] = {
            "dtype": _DTYPES[each.dtype.name],
            "shape": each.shape,
            "data_offsets": offsets,
        }
        data += each.tobytes()
    edit(header)
    text = json.dumps(header).encode()
    path.write_bytes(struct.pack("<Q", len(text)) + text + data)


def write_folder(folder: Path, tensors=None, shards: int = 0, **settings) -> Path:
    tensors = tensors or small_tensors()
    folder.mkdir(exist_ok=True)
    (folder / "config.json").write_text(json.dumps(CONFIG | settings, indent=2))
    if shards == 0:
        write_safetensors(folder / "model.safetensors", tensors)
        return folder
    places = {name: f"part-{i % shards}.safetensors" for i, name in enumerate(tensors)}
    for shard in set(places.values()):
        write_safetensors(folder / shard, {k: v for k, v in tensors.items() if places[k] == shard})
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": places}))
    return folder


def change_json(path: Path, **changes) -> None:
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))
