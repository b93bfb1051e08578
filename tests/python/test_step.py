"""reside.compile beside PyTorch."""

import os
import random
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import reside
from support import REPOSITORY

torch = pytest.importorskip("torch")
nn, F = torch.nn, torch.nn.functional
leaves = torch.utils._pytree.tree_leaves


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


class Model(nn.Module):
    def __init__(self, function, **layers) -> None:
        super().__init__()
        self.function = function
        self.layers = nn.ModuleDict(layers)

    def forward(self, *inputs):
        return self.function(*inputs, **self.layers)


def assert_close(actual, expected, tolerance=2e-6):
    for ours, theirs in zip(leaves(actual), leaves(expected), strict=True):
        finite = theirs.float().nan_to_num(0, 0, 0).abs().max().item()
        torch.testing.assert_close(
            torch.as_tensor(ours), theirs, rtol=0, atol=tolerance * max(finite, 1), equal_nan=True
        )


def bits(results):
    return [each.contiguous().reshape(-1).view(torch.uint8).tolist() for each in leaves(results)]


def agree(module, inputs, device, tmp_path=None, tolerance=2e-6):
    """With a folder, it also compares the bits with those of other nodes on the CPU."""
    with reside.compile(module.eval(), inputs, device=device) as step:
        results = step(*inputs)
        assert_close(results, module(*inputs), tolerance)
        if tmp_path is not None:
            step.save(tmp_path / "step")
            with reside.Step(tmp_path / "step", "cpu", nodes=5, resident=True) as other:
                assert bits(other(*inputs)) == bits(results)
        return step


def randomised(module):
    for name, each in module.state_dict().items():
        if each.ndim == 1:
            each.uniform_(0.5 if name.endswith("var") else -1, 1)
    return module


def test_element_wise_operations(device, tmp_path):
    names = "abs atan ceil cos erf exp expm1 floor neg round sigmoid sign sin sinh tanh trunc isnan"
    activations = """celu elu gelu hardsigmoid hardswish hardtanh leaky_relu logsigmoid mish relu6
        selu silu softplus softsign"""

    def function(x, y, n):
        return torch.stack(
            [
                *(getattr(torch, name)(x).float() for name in names.split()),
                *(getattr(F, name)(x) for name in activations.split()),
                F.gelu(x, approximate="tanh"),
                x.abs().log1p(),
                (x * x + 1).rsqrt(),
                2**x,
                x**3,
                1 - x / y,
                x.clamp(-0.5, 0.7),
                torch.maximum(x, y),
                torch.atan2(x, y),
                x % 0.75,
                x // 0.5,
                x.masked_fill((x > y) & ~(n == 2), 4),
                x.bfloat16().float(),
                (x * 3).long() // 2 + n % 3 + 0.0,
            ]
        )

    inputs = (2 * torch.randn(3, 1, 7), torch.rand(7) + 1, torch.randint(-5, 5, (3, 1, 1)))
    agree(Model(function), inputs, device, tmp_path)


def test_sigmoid_and_tanh_are_within_4_ulp(device):
    sizes = torch.cat([torch.logspace(-30, 1.9, 1000), torch.linspace(0, 12, 1000)])
    x = torch.cat([sizes, -sizes, torch.tensor([torch.inf, -torch.inf, torch.nan, 1e30, -1e30])])
    model = Model(lambda x: (x.sigmoid(), x.tanh()))
    ours = [each.double() for each in reside.compile(model, x, device=device)(x)]
    torch.testing.assert_close(ours, model(x.double()), rtol=2**-22, atol=0, equal_nan=True)


def test_views_indices_and_reductions(device, tmp_path):
    def function(x, n):
        written = x.clone()
        written[:, 1::2] = x[:, :2] * 2
        return (
            x.permute(2, 0, 1).reshape(5, -1)[1:, ::2].flip(0).repeat(2, 1),
            written,
            F.pad(x, (2, -1, 0, 1), value=3),
            torch.cat(x.split([1, 3], 1)[::-1], 1),
            x[:, n],
            x.gather(2, n.abs().expand(3, 4, 2)),
            x.sum((0, 2)),
            x.mean(),
            x.var(1),
            x.amax(0),
            *x.min(-1),
            x.argmax(1),
            (x > 1).any(0),
            (x > 0).sum(),
            x.softmax(1),
            x.log_softmax(-1),
            x.cumsum(1),
            F.normalize(x, dim=2),
            x @ x.mT,
        )

    x = torch.randn(3, 4, 5)
    x[1, 2] = x[1, 0]
    agree(Model(function), (x, torch.tensor([-1, 2])), device, tmp_path)


def test_convolutions_and_norms(device):
    layers = nn.Sequential(
        nn.Conv1d(3, 8, 5, stride=2, padding=3),
        nn.BatchNorm1d(8),
        nn.ReLU(),
        nn.MaxPool1d(2),
        nn.Conv1d(8, 6, 3, dilation=2, groups=2),
        nn.GroupNorm(2, 6),
        nn.AvgPool1d(3, 1, 1),
        nn.Dropout(),
        nn.Flatten(),
        nn.RMSNorm(36),
        nn.Linear(36, 700),
        nn.LayerNorm(700),
        nn.Linear(700, 3),
    )
    agree(randomised(layers), (torch.randn(32, 3, 40),), device, tolerance=1e-5)


def test_transformer_blocks(device, tmp_path):
    def function(ids, words, first, second):
        x = first(words(ids), src_key_padding_mask=ids == 0)
        heads = x.unflatten(-1, (4, 6)).transpose(1, 2)
        shared = heads[:, :2]
        return second(x), F.scaled_dot_product_attention(
            heads, shared, shared, is_causal=True, enable_gqa=True
        )

    blocks = {
        name: nn.TransformerEncoderLayer(
            24, 3, 50, batch_first=True, norm_first=name == "first", activation="gelu"
        )
        for name in ("first", "second")
    }
    torch.backends.mha.set_fastpath_enabled(False)
    agree(
        randomised(Model(function, words=nn.Embedding(9, 24), **blocks)),
        (torch.randint(9, (2, 7)),),
        device,
        tmp_path,
        1e-5,
    )


@pytest.mark.parametrize("seed", range(4))
def test_random_graphs(seed, device, tmp_path):
    choose = random.Random(seed)
    batch, width = choose.choice([1, 3, 32]), choose.choice([6, 34, 64])
    operations = [
        lambda a, b, layer: layer(a),
        lambda a, b, layer: layer(a).tanh() * b,
        lambda a, b, _: a + b,
        lambda a, b, _: F.layer_norm(a, [width]),
        lambda a, b, _: a.softmax(-1) - b.sigmoid(),
        lambda a, b, _: torch.cat([a[:, 1::2], b[:, : width // 2]], 1),
        lambda a, b, _: a - b.mean(0),
        lambda a, b, _: (a @ b.T).softmax(1) @ b,
        lambda a, b, _: a.T.reshape(batch, width).relu(),
    ]
    plan = [
        (choose.choice(operations), choose.randrange(i + 1), choose.choice("uv")) for i in range(12)
    ]

    def function(x, **layers):
        values = [x]
        for operation, other, name in plan:
            values.append(operation(values[-1], values[other], layers[name]))
        return values[-1], values[5]

    model = Model(function, u=nn.Linear(width, width), v=nn.Linear(width, width, bias=False))
    agree(model, (torch.randn(batch, width),), device, tmp_path, 2e-5)


def test_the_comparison_catches_a_wrong_weight():
    layer, x = nn.Linear(40, 30), torch.randn(40)
    step = reside.compile(layer, x, device="cpu")
    layer.bias[7] += 1e-4
    with pytest.raises(AssertionError):
        assert_close(step(x), layer(x))
    step.set_weights(layer.state_dict())
    assert_close(step(x), layer(x))
    with pytest.raises(ValueError, match=r"bias has the shape \(3,\)"):
        step.set_weights({"weight": 0 * layer.weight, "bias": np.zeros(3)})
    assert_close(step(x), layer(x))


@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU])
def test_state_stays_on_the_device(kind, device):
    cell, x = kind(10, 40, 2), torch.randn(9, 1, 2, 10)
    start = (
        (torch.randn(2, 2, 40), torch.randn(2, 2, 40)) if kind is nn.LSTM else torch.randn(2, 2, 40)
    )
    expected = cell(x[:, 0], start)[0][:, None]
    state = {1: 1, 2: 2} if kind is nn.LSTM else {1: 1}
    step = reside.compile(cell, (x[0], start), state=state, device=device, resident=True)
    ticks = [step(each) for each in x.numpy()]
    assert_close(np.stack(ticks), expected)
    step.reset()
    parts = [step.run(x[:2].numpy()), step(x[2].numpy())[None], step.run(x[3:6].numpy())]
    time.sleep(0.05)  # It parks.
    parts += [step.run(x[:0].numpy()), step.run(x[6:].numpy())]
    assert np.concatenate(parts).tobytes() == np.stack(ticks).tobytes()
    assert "on chip" in step.explain()


def test_a_whole_sequence_in_bf16(device):
    cell, x = (
        nn.LSTM(8, 16, bidirectional=True, batch_first=True, proj_size=4).bfloat16(),
        torch.randn(5, 3, 8).bfloat16(),
    )
    results = reside.compile(cell, x, device=device)(x)
    assert {each.dtype for each in results} == {torch.bfloat16}
    assert_close([each.float() for each in results], cell.float()(x.float()), 2**-9)


def test_a_bad_call_leaves_the_state(device):
    model = Model(lambda i, total, table: (total + 0, total + table(i)), table=nn.Embedding(4, 3))
    step = reside.compile(
        model, (torch.tensor(0), torch.zeros(3)), state={1: 1}, device=device, resident=True
    )
    step(np.array(2))
    for bad in (lambda: step(np.array(4)), lambda: step.run(np.array([1, 1, 1, -1]))):
        with pytest.raises(reside.Fault, match="an_index_is_within_its_table"):
            bad()
    with pytest.raises(reside.Error, match="fit in 32 bits"):
        step(np.array(2**40))
    with pytest.raises(TypeError, match="input 0 is of float64, and must be of int64"):
        step(0.5)
    with pytest.raises(ValueError, match=r"shape \(1,\), and must have \(\)"):
        step(np.array([1]))
    assert_close(step(0), model.layers.table.weight[2])


def test_threads_take_turns(device):
    step = reside.compile(
        Model(lambda x, n: (n + 1, x + n)), (torch.zeros(1), torch.zeros(1)), {1: 0}, device
    )
    with ThreadPoolExecutor(4) as pool:
        assert sorted(each[0] for each in pool.map(step, np.zeros((300, 1), np.float32))) == list(
            range(300)
        )


def test_arrays_on_the_gpu(gpu):
    cupy = pytest.importorskip("cupy")
    model, x = (
        nn.Sequential(nn.Linear(900, 4000), nn.Tanh(), nn.Linear(4000, 5000)).cuda(),
        torch.randn(8, 900).cuda(),
    )
    step = reside.compile(model, x, device=gpu)
    assert "streamed" in step.explain()
    y = step(x.T.contiguous().T)
    assert_close(y, model.double()(x.double()).float())
    assert (
        step(cupy.asarray(x)).get().tobytes()
        == step(x.cpu().numpy()).tobytes()
        == y.cpu().numpy().tobytes()
    )


def test_what_is_not_supported_is_named():
    class Sorting(nn.Module):
        def forward(self, x):
            return x.sort().values

    line = Sorting.forward.__code__.co_firstlineno + 1
    x = torch.ones(2, 3)
    for module, message in [
        (Sorting(), rf"aten\.sort.* at test_step\.py:{line} is not supported"),
        (Model(lambda x: x + torch.randn(3)), "draws random numbers"),
        (nn.Dropout(), "training mode"),
        (nn.BatchNorm1d(3), "training mode"),
        (Model(lambda x: x if x.sum() > 0 else -x), "can't trace"),
        (Model(lambda x: x.double()), "float64"),
    ]:
        with pytest.raises(reside.Error, match=message):
            reside.compile(module, x, device="cpu")
    with pytest.raises(ValueError, match="can't take output 0"):
        reside.compile(nn.Linear(3, 4), x, state={0: 0}, device="cpu")


def test_the_guides_lstm_reaches_cpp(device, tmp_path):
    if device.id != reside.Device().id:
        pytest.skip("the example takes the best device")
    command = REPOSITORY / os.environ.get("RESIDE_BUILD_DIR", "build") / "example-tick"
    said = [
        subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
        for words in ([sys.executable, REPOSITORY / "examples/tick/make.py"], [command])
    ]
    expected = nn.LSTM(160, 160, num_layers=3)(torch.ones(1, 160))[0][0, 0]
    assert said[0] == said[1]
    assert float(said[0]) == pytest.approx(expected.item(), abs=2e-6)


def test_minilm(device):
    transformers = pytest.importorskip("transformers")
    name = "sentence-transformers/all-MiniLM-L6-v2"
    try:
        bert, tokenizer = (
            transformers.AutoModel.from_pretrained(name),
            transformers.AutoTokenizer.from_pretrained(name),
        )
    except OSError as error:
        pytest.skip(f"{name} can't be downloaded: {error}")
    text = tokenizer(
        "A kernel that stays resident.", padding="max_length", max_length=12, return_tensors="pt"
    )
    agree(bert, (text.input_ids, text.attention_mask), device, tolerance=5e-6)
