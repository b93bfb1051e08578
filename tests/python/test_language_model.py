"""A small model on token ids, which needs no package of Hugging Face's."""

import _thread
import json
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import reside
from checkpoints import small_tensors, write_folder
from support import run_python

PROMPT = list(range(3, 20))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_folder(tmp_path_factory.mktemp("llama"))


@pytest.fixture(scope="module")
def model(folder, device):
    with reside.LanguageModel(folder, device) as loaded:
        yield loaded


def test_generates_the_likeliest_tokens(model):
    reply = model.generate(PROMPT, max_new_tokens=16)
    logits = model.logits(np.array(PROMPT + reply[:-1]))
    assert (logits.dtype, logits.shape) == (np.float32, (32, 250))
    assert logits[16:].argmax(1).tolist() == reply
    assert model.generate(np.array([PROMPT]), 16) == model.generate([PROMPT], 16) == [reply]
    assert list(model.stream(PROMPT, 16)) == reply
    assert model.reused_tokens == 16
    assert model.generate(PROMPT, 16, 1, seed=1) != model.generate(PROMPT, 16, 1, seed=2)
    assert model.generate(PROMPT, 16, temperature=1, top_k=1) == reply


def test_reads_a_folder_as_people_have_it(model, tmp_path):
    """Links as in the hub's cache, a BOM, CRLF, shards, no prefix, and old keys and buffers."""
    tensors = {name.removeprefix("model."): each for name, each in small_tensors().items()}
    tensors["layers.0.self_attn.rotary_emb.inv_freq"] = np.ones(32, np.float32)
    blobs = write_folder(tmp_path / "blobs", tensors, 3, rope_scaling=None, pruned_heads={})
    reply = model.generate(PROMPT, 8)
    generation = {"eos_token_id": [249, reply[3]], "do_sample": True, "repetition_penalty": 1.1}
    (blobs / "generation_config.json").write_text(json.dumps(generation, indent=1))
    for file in blobs.glob("*.json"):
        file.write_text(file.read_text(), encoding="utf-8-sig", newline="\r\n")
    (links := tmp_path / "modèle 1").mkdir()
    for file in blobs.iterdir():
        (links / file.name).symlink_to(f"../blobs/{file.name}")

    progress = []
    with pytest.warns(UserWarning, match="repetition_penalty"):
        other = reside.LanguageModel(str(links), "cpu", on_progress=lambda *n: progress.append(n))
    assert progress == sorted(progress)
    assert progress[-1][0] == progress[-1][1] > 0
    assert other.logits(PROMPT[:16]).tobytes() == model.logits(PROMPT[:16]).tobytes()
    assert other.generate(PROMPT) == reply[: reply.index(reply[3]) + 1]
    assert other.generate(PROMPT, 8, stop=[]) == reply
    other.close()
    with pytest.raises(reside.Error, match="closed"):
        other.generate(PROMPT)


@pytest.mark.parametrize(
    ("ids", "error", "words"),
    [
        ("Hello", TypeError, "not text"),
        ([1.0], TypeError, "integer"),
        (7, TypeError, "list of token ids"),
        ([-1], ValueError, "-1"),
        ([[1], [250]], reside.Error, "prompt 1 has the token 250"),
        ([], reside.Error, "empty"),
        ([1] * 100, reside.Error, "context of 128"),
    ],
)
def test_refuses_bad_ids(model, ids, error, words):
    with pytest.raises(error, match=words):
        model.generate(ids)


def test_goes_on_after_ctrl_c_or_a_closed_stream(model):
    reply, seen = model.generate(PROMPT, 100), []

    def interrupt(_, token):
        seen.append(token)
        _thread.interrupt_main()

    with pytest.raises(KeyboardInterrupt):
        model.generate(PROMPT, 100, on_token=interrupt)
    assert seen == reply[:1]
    with pytest.raises(reside.Error, match="own callback"):
        model.generate(PROMPT, on_token=lambda *_: model.close())
    with pytest.raises(reside.Error, match="context of 128"):
        next(model.stream(PROMPT, 200))
    stream = model.stream(PROMPT, 100)
    assert next(stream) == reply[0]
    stream.close()
    assert model.generate(PROMPT + reply[:16], 84) == reply[16:]


def test_threads_take_turns(model):
    prompts = [[token] for token in range(6)]
    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(model.generate, prompts)) == list(map(model.generate, prompts))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_is_refused(model):
    if (child := os.fork()) == 0:
        try:
            model.generate(PROMPT)
        except reside.Error as error:
            model.close()
            os._exit("after a fork" not in str(error))
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0


def test_exits_with_work_going_on(folder):
    script = """if True:
        import sys, threading, reside
        sys.modules.update(huggingface_hub=None, tokenizers=None, transformers=None)
        model = reside.LanguageModel(sys.argv[1], "cpu")
        def forever():
            while True: model.generate([1], 100, on_token=lambda *_: None)
        stream = model.stream([2], 100)
        next(stream)
        threading.Thread(target=forever, daemon=True).start()
        model.generate([3], 1)
    """
    ended = run_python("-c", script, folder)
    assert (ended.returncode, ended.stderr) == (0, "")
