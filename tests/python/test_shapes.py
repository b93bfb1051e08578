"""MdSpans over each framework's arrays, and arguments by name."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

import reside
from support import ARRAYS, REPOSITORY


class Framework(NamedTuple):
    make: Callable[[Any], Any]
    read: Callable[[Any], Any]
    steps: tuple[int, ...] = (-2, -1, 1, 2)
    permute: Callable[[Any, Any], Any] = lambda x, order: x.transpose(order)


def torch_for(device: reside.Device) -> Any:
    torch = pytest.importorskip("torch")
    if device.id != "cpu" and not torch.cuda.is_available():
        pytest.skip("this PyTorch has no GPU")
    return torch


@pytest.fixture(params=["buffer", "host", "torch", "cupy"])
def framework(request: pytest.FixtureRequest, device: reside.Device) -> Framework:
    if request.param == "buffer":
        return Framework(device.upload, np.asarray, permute=lambda x, order: x.T if order[0] else x)
    if request.param == "host" and device.id == "cpu":
        return Framework(np.array, np.asarray)
    if request.param == "cupy":
        if device.id == "cpu":
            pytest.skip("CuPy has no arrays on the CPU")
        cupy = pytest.importorskip("cupy")
        return Framework(cupy.array, cupy.asnumpy)
    torch = torch_for(device)
    pinned = request.param == "host"
    return Framework(
        lambda x: torch.tensor(x).pin_memory() if pinned else torch.tensor(x, device=device.id),
        lambda x: x.cpu().numpy(),
        (1, 2),
        torch.permute,
    )


def random_view(framework: Framework, random: np.random.Generator) -> Callable[[Any], Any]:
    """It takes 3 x 3 x 3 x 3 of an array of 6 x 6 x 6 x 6."""
    order = tuple(int(axis) for axis in random.permutation(4))
    steps = tuple(slice(None, None, int(step)) for step in random.choice(framework.steps, 4))

    def view(x: Any) -> Any:
        as_numpy = isinstance(x, np.ndarray) and framework.permute.__name__ == "permute"
        return (x.transpose(order) if as_numpy else framework.permute(x, order))[steps][
            :3, :3, :3, :3
        ]

    return view


def test_any_strides(arrays: reside.Mesh, framework: Framework) -> None:
    random = np.random.default_rng(3)
    values = random.integers(100, size=(6, 6, 6, 6), dtype=np.int32)
    expected = values + 1
    source, target = framework.make(values), framework.make(expected)
    for _ in range(12):
        read, written = random_view(framework, random), random_view(framework, random)
        arrays.mark(read(source), written(target))
        written(expected)[...] += 3 * read(values) + np.arange(81).reshape(3, 3, 3, 3)
    assert np.array_equal(framework.read(target), expected)


def test_last_axis_as_a_struct(arrays: reside.Mesh, framework: Framework) -> None:
    x = framework.make(np.arange(6, dtype=np.float32).reshape(2, 1, 3))
    arrays.react(x[..., 1:], (10, 2))
    assert framework.read(x).ravel().tolist() == [0, 12, 2, 3, 15, 8]


def test_a_dozen_arrays(arrays: reside.Mesh, framework: Framework) -> None:
    values = np.arange(12 * 48, dtype=np.int32).reshape(12, 2, 1, 6, 4)
    whole, out = framework.make(values), framework.make(np.zeros(2, np.int64))
    digest = -5
    for block in values[..., ::2, :]:
        digest = (digest * 31 + int(block[1, 0, 2, 1] + block[-1, -1, -1, -1]) + 24) % 2**64
    blocks = [whole[i][..., ::2, :] for i in range(12)]
    arrays.dozen(-5, *blocks, 7.0, out[:1])
    arrays.launch("dozen", -5, *blocks, last=8.0, out=out[1:])
    arrays.drain()
    assert framework.read(out).tolist() == [(digest >> 1) + 7, (digest >> 1) + 8]


def test_broadcast_arrays_are_only_read(cpu_arrays: reside.Mesh) -> None:
    row = np.arange(4, dtype=np.float32)
    assert cpu_arrays.at(np.broadcast_to(row, (1 << 40, 4)), 1 << 30, 3).wait() == 3
    with pytest.raises(ValueError, match="is read-only"):
        cpu_arrays.scale(np.broadcast_to(row, (2, 4)), 2)
    with pytest.raises(ValueError, match=r"elements that overlap.*strides \(1, 1\)"):
        cpu_arrays.scale(as_strided(row, (2, 3), (4, 4)), 2)
    assert row.tolist() == [0, 1, 2, 3]


def test_expanded_tensor(arrays: reside.Mesh) -> None:
    x = torch_for(arrays.device).arange(4.0, device=arrays.device.id).expand(5, 4)
    assert arrays.at(x, 4, 2).wait() == 2
    with pytest.raises(ValueError, match="elements that overlap"):
        arrays.scale(x, 2)


def test_jax(arrays: reside.Mesh) -> None:
    jax = pytest.importorskip("jax")
    try:
        place = jax.devices("cpu" if arrays.device.id == "cpu" else "gpu")[0]
    except RuntimeError:
        pytest.skip("this JAX has no GPU")
    x = jax.device_put(np.arange(12, dtype=np.float32).reshape(3, 4), place)
    assert arrays.at(x.T[::-1], 0, 2).wait() == 11
    with pytest.raises(ValueError, match="is read-only"):
        arrays.scale(x, 2)
    doubled = arrays.device.upload(x)
    arrays.scale(doubled, 2)
    assert jax.dlpack.from_dlpack(doubled).sum() == 132


def test_axes_and_indices_are_checked(arrays: reside.Mesh) -> None:
    x = arrays.device.allocate((3, 4), np.float32)
    with pytest.raises(ValueError, match=r"argument 1 of the task scale.*1 axis, and must have 2"):
        arrays.scale(x[0], 2)
    with pytest.raises(TypeError, match="array of float64, and must be one of float32"):
        arrays.scale(arrays.device.allocate((3, 4), np.float64), 2)
    with pytest.raises(reside.Fault, match="index 3 on axis 1, and the extent is 3") as caught:
        arrays.at(x.T, 0, 3).wait()
    assert caught.value.kind == "access"


def test_arguments_by_name(cpu_arrays: reside.Mesh) -> None:
    x = np.ones((1, 2), np.float32)
    first = cpu_arrays.scale(factor=2, x=x)
    cpu_arrays.scale(x, factor=3, node=1, after=first)
    cpu_arrays.submit("scale", x=x, factor=5, deadline=None)
    assert x.tolist() == [[30, 30]]


@pytest.mark.parametrize(
    ("arguments", "named", "message"),
    [
        (1, {"facter": 2}, "no parameter 'facter'. It has x, factor, and the options are node, "),
        (2, {"factor": 2}, "got factor twice"),
        (0, {"factor": 2}, "takes 2 arguments, and got 1. It lacks x"),
        (3, {}, "takes 2 arguments, and got 3"),
        (2, {"node": -1}, "the option node must be"),
    ],
)
def test_wrong_names(
    cpu_arrays: reside.Mesh, arguments: int, named: dict[str, int], message: str
) -> None:
    with pytest.raises(TypeError, match=message):
        cpu_arrays.scale(*[np.ones((1, 2), np.float32), 2, 3][:arguments], **named)


def test_a_name_is_an_option_once_its_parameter_has_a_value(cpu_arrays: reside.Mesh) -> None:
    assert cpu_arrays.clash(7, 0.5, 0, node=2, deadline=60).wait() == 2007.5
    with pytest.raises(TypeError, match=r"got 2\. It lacks argument 3"):
        cpu_arrays.clash(node=2, deadline=60)
    with reside.load(
        "#include <reside/program.hpp>\n"
        "RESIDE_TASK(t)(reside::Node&, int task, int node, int stream) { return node - task; }",
        device="cpu",
    ) as mesh:
        assert mesh.submit("t", task=1, node=5000, stream=0).wait() == 4999


def test_check_takes_views_and_names() -> None:
    def tasks(trial: reside.Trial) -> None:
        x = trial.device.allocate((4, 6), np.int32)
        trial.run("fold", amount=1, x=x[::-1, ::2])
        trial.run("race", x.T)

    finding = reside.check(ARRAYS, tasks, device="cpu", schedules=2).finding
    assert finding is not None
    assert (finding.kind, finding.ticket) == ("race", 2)


def test_a_stencil_hands_out_frames_of_structs(device: reside.Device) -> None:
    cells = np.zeros((37, 50), [("u", "f4"), ("v", "f4")])
    cells["u"], cells["v"] = np.random.default_rng(1).random((2, *cells.shape)) / 2
    feed, kill = np.float32(0.04), np.float32(0.06)
    with reside.load(REPOSITORY / "examples/gray_scott", device=device) as mesh:
        ticket = mesh.react(device.upload(cells), 10, 3, feed, kill)
        frames = list(reside.frames(ticket, cells.shape, cells.dtype))

    def around(a):
        return np.roll(a, 1, 0) + np.roll(a, -1, 0) + np.roll(a, 1, 1) + np.roll(a, -1, 1) - 4 * a

    u, v = cells["u"], cells["v"]
    assert len(frames) == 3
    for frame in frames:
        for _ in range(3):
            reaction = u * v * v
            u, v = (
                u + 0.16 * around(u) - reaction + feed * (1 - u),
                v + 0.08 * around(v) + reaction - (feed + kill) * v,
            )
        assert (frame["u"].tobytes(), frame["v"].tobytes()) == (u.tobytes(), v.tobytes())
