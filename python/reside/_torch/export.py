"""Exports a module, and goes through its graph with the rules."""

import copy
import operator
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils import _pytree as pytree

from .._errors import Error
from .layers import TRAINING
from .network import Builder, Tensor, UnsupportedError, Value, bytes_of, type_of
from .rules import RULES, VIEWS

#: Each has a rule that is faster than PyTorch's decomposition of it.
_WHOLE = "_safe_softmax elu linear rms_norm scaled_dot_product_attention silu unfold".split()  # noqa: SIM905
_SHAPED_LIKE = (
    "empty_like",
    "full_like",
    "new_empty",
    "new_full",
    "new_ones",
    "new_zeros",
    "ones_like",
    "zeros_like",
)
_IN_TRAINING = ("bernoulli", "_native_batch_norm_legit_functional", "rrelu_with_noise_functional")


@contextmanager
def _plain_kernels() -> Iterator[None]:
    """Or a transformer's layer would be exported as one operation."""
    was_fast = torch.backends.mha.get_fastpath_enabled()
    torch.backends.mha.set_fastpath_enabled(False)
    try:
        with warnings.catch_warnings(), torch.no_grad():
            warnings.simplefilter("ignore")  # They are about PyTorch's own modules.
            yield
    finally:
        torch.backends.mha.set_fastpath_enabled(was_fast)


def _export(module: Any, examples: tuple[Any, ...]) -> Any:
    if not isinstance(module, torch.nn.Module):
        raise TypeError(f"compile takes a torch.nn.Module, not {module!r}")
    if any(each.device.type != "cpu" for each in (*module.parameters(), *module.buffers())):
        module = copy.deepcopy(module).cpu()
    table = torch.export.default_decompositions()
    for op in (
        torch.ops.aten.lstm.input,
        *(getattr(torch.ops.aten, name).default for name in _WHOLE),
    ):
        if op in table:
            del table[op]
    try:
        with _plain_kernels():
            return torch.export.export(module, examples).run_decompositions(table)
    except Exception as error:
        raise Error(f"torch.export can't trace the module: {error}") from error


def _place(node: Any) -> str:
    """The model's own line, or for a module that is all PyTorch's, the line there."""
    frames = re.findall(r'File "(.*?)", line (\d+)', node.meta.get("stack_trace") or "")
    own = [each for each in frames if not Path(each[0]).is_relative_to(Path(torch.__file__).parent)]
    if not frames:
        return ""
    file, line = (own or frames)[-1]
    return f"{Path(file).name}:{line}"


def _in_order(op: Any, given: tuple[Any, ...], named: dict[str, Any]) -> list[Any]:
    return [
        *given,
        *(named.get(each.name, each.default_value) for each in op._schema.arguments[len(given) :]),
    ]


def _lower(b: Builder, node: Any, given: tuple[Any, ...], named: dict[str, Any]) -> Any:
    op = node.target
    if op is operator.getitem:
        if given[1] >= len(given[0]):
            raise UnsupportedError("is supported only for its first result")
        return given[0][given[1]]
    name = op.overloadpacket.__name__ if getattr(op, "namespace", "") == "aten" else ""
    if name.startswith("_assert_tensor_metadata"):
        return None
    if name in _IN_TRAINING:
        raise UnsupportedError(TRAINING)
    if name in _SHAPED_LIKE and isinstance(given[0], Value):
        given = (torch.zeros(given[0].shape, dtype=node.args[0].meta["val"].dtype), *given[1:])
    if name and not any(isinstance(each, Value) for each in pytree.tree_leaves((given, named))):
        if torch.Tag.nondeterministic_seeded in op.tags and name not in RULES:
            raise UnsupportedError("draws random numbers: pass them as an input")
        folded = op(*given, **named)
        return folded.zero_() if "empty" in name else folded
    if name in VIEWS:
        return b.view(given[0], lambda each: op(each, *given[1:], **named))
    if name not in RULES:
        raise UnsupportedError("is not supported")
    return RULES[name](
        b, type_of(pytree.tree_leaves(node.meta["val"])[0].dtype), *_in_order(op, given, named)
    )


def _walk(b: Builder, graph: Any, values: dict[Any, Any]) -> list[Value]:
    """Returns the outputs."""
    *nodes, last = graph.nodes
    for node in nodes:
        if node.op != "call_function" or (node.target is operator.getitem and not node.users):
            values.setdefault(node, None)
            continue
        b.place = _place(node)
        try:
            values[node] = _lower(
                b, node, *torch.fx.node.map_arg((node.args, dict(node.kwargs)), values.get)
            )
        except UnsupportedError as error:
            op = node.args[0].target if node.target is operator.getitem else node.target
            called = node.meta.get("torch_fn", ("", ""))[1].rpartition(".")[2]
            origin = f", from {called}," if called and called not in str(op) else ""
            raise Error(f"{op}{origin} at {b.place or 'an unknown line'} {error}") from None
    try:
        return [
            b.cast(values[each], type_of(each.meta["val"].dtype))
            if isinstance(each, torch.fx.Node)
            else b.value(each)
            for each in last.args[0]
            if each is not None
        ]
    except UnsupportedError as error:
        raise Error(f"an output {error}") from None


def _as_example(each: Any) -> Any:
    if not isinstance(each, torch.Tensor | np.ndarray):
        raise TypeError(f"an example input must be a tensor or a NumPy array, not {each!r}")
    # A copy, since export takes two inputs that are one tensor for one input.
    return torch.as_tensor(each).detach().cpu().clone(memory_format=torch.contiguous_format)


def _leaf(b: Builder, what: str, op: str, tensor: Any, name: str = "") -> Value:
    try:
        return b.add(
            Tensor(
                op,
                type_of(tensor.dtype),
                tensor.shape,
                name=name,
                data=b"" if op == "input" else bytes_of(tensor),
            )
        )
    except UnsupportedError as error:
        raise Error(f"{what} {error}") from None


def _connect_state(
    b: Builder, inputs: list[Value], outputs: list[Value], state: dict[int, int]
) -> None:
    for i, j in state.items():
        if i not in range(len(inputs)) or j not in range(len(outputs)):
            raise ValueError(
                f"state has {i}: {j}, and the module has {len(inputs)} inputs "
                f"and {len(outputs)} outputs"
            )
        old, new = inputs[i], outputs[j]
        if (old.shape, old.type) != (new.shape, new.type):
            raise ValueError(
                f"input {i} is {old.type} {old.shape}, so it can't take output {j}, "
                f"which is {new.type} {new.shape}"
            )
        b.tensors[old.id] = b.tensors[old.id]._replace(integers=(new.id,))


def export_network(
    module: Any, example_inputs: Any, state: dict[int, int]
) -> tuple[list[Tensor], list[int]]:
    """Its tensors, and which of them are its outputs."""
    listed = example_inputs if isinstance(example_inputs, tuple | list) else [example_inputs]
    examples = pytree.tree_map(_as_example, tuple(listed))
    program = _export(module, examples)
    signature = program.graph_signature
    if changed := [
        *signature.buffers_to_mutate.values(),
        *signature.user_inputs_to_mutate.values(),
    ]:
        remedy = (
            "call its eval() first"
            if module.training
            else "make that an input and an output, and name them in `state`"
        )
        raise Error(
            f"the module changes {changed[0]}{' in training mode' * module.training}: {remedy}"
        )

    b = Builder()
    flat = enumerate(pytree.tree_leaves(examples))
    inputs = [_leaf(b, f"input {i}", "state" if i in state else "input", each) for i, each in flat]
    weights = {
        name: _leaf(b, f"the weight {name}", "weight", each, name)
        for name, each in program.state_dict.items()
        if each.numel() != 0
    }
    known = {**program.constants, **program.state_dict, **weights}
    remaining = iter(inputs)
    placeholders = [node for node in program.graph.nodes if node.op == "placeholder"]
    values = {
        node: next(remaining) if spec.target is None else known[spec.target]
        for node, spec in zip(placeholders, signature.input_specs, strict=True)
    }
    outputs = _walk(b, program.graph, values)
    _connect_state(b, inputs, outputs, state)
    return b.tensors, [each.id for j, each in enumerate(outputs) if j not in state.values()]
