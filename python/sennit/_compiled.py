"""Compiling models and chains of them, and running the result."""

from __future__ import annotations

import os
import warnings
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from sennit import _native
from sennit._arrays import Array, element_of
from sennit._errors import InvalidError
from sennit._model import Model, Source, join, load, with_inputs
from sennit._options import (
    DEFAULT_SETTINGS,
    LoadOptions,
    compile_settings,
    encode_path,
    read_shape,
    save_settings,
)
from sennit._reports import Explanation, Statistics, TensorInfo, read_explanation
from sennit._saving import SavedInfo, ShapeRange, as_list, read_range

if TYPE_CHECKING:
    from typing_extensions import Unpack

_Value = TypeVar("_Value")
#: For each input, its shape or an array like it.
Shapes = Mapping[Any, Sequence[int] | Array]


def _keys_of(tensor: TensorInfo) -> list[str]:
    if tensor.binding is None:
        return []
    descriptor_set, binding = tensor.binding
    return [f"{descriptor_set}.{binding}", str(binding)]


def _by_position(
    values: Mapping[Any, _Value], tensors: Sequence[TensorInfo], role: str
) -> dict[int, _Value]:
    """A tensor goes by its name, and in SPIR-V also by "BINDING" or "SET.BINDING"."""
    if not isinstance(values, Mapping):
        raise TypeError(f"expected a dictionary of {role}s, but got {type(values).__name__}")
    placed: dict[int, _Value] = {}
    for key, value in values.items():
        named = [place for place, tensor in enumerate(tensors) if tensor.name == key][:1]
        found = named or [place for place, each in enumerate(tensors) if str(key) in _keys_of(each)]
        if len(found) != 1:
            names = ", ".join(f"'{tensor.name}'" for tensor in tensors) or "none"
            problem = "more than one" if found else "no"
            raise InvalidError(f"the model has {problem} {role} '{key}'; it has {names}")
        if found[0] in placed:
            raise InvalidError(f"the {role} '{tensors[found[0]].name}' is given twice")
        placed[found[0]] = value
    return placed


class CompiledModel:
    """A model with its options and constants. It generates code for input shapes on
    first use. Threads may share it."""

    def __init__(self, model: Model, settings: dict[str, Any], constants: dict[int, Array]) -> None:
        self._model = model
        self._settings = settings
        self._constants = constants
        self._runner = _native.make_runner(model._native, DEFAULT_SETTINGS | settings, constants)
        self._input_names = [tensor.name for tensor in model.inputs]
        self._output_names = [tensor.name for tensor in model.outputs]
        #: By the inputs with defaults that runs have given.
        self._variants: dict[tuple[str, ...], CompiledModel] = {}

    @property
    def inputs(self) -> list[TensorInfo]:
        return list(self._model.inputs)

    @property
    def outputs(self) -> list[TensorInfo]:
        return list(self._model.outputs)

    @property
    def metadata(self) -> dict[str, str]:
        return dict(self._model.metadata)

    @property
    def threads(self) -> int:
        return self._runner.threads()

    @property
    def statistics(self) -> Statistics:
        return Statistics(**self._runner.statistics())

    def prepare(self, shapes: Shapes | None = None, timeout: float | None = None) -> None:
        """Compiles for these shapes ahead of their first use. Inputs whose shape the model fixes
        may be left out. An array stands for its shape and element type."""
        self._runner.prepare(self._types(shapes or {}), timeout)

    def explain(self, shapes: Shapes | None = None) -> Explanation:
        """Describes the plan that `prepare` makes."""
        return read_explanation(self._runner.explain(self._types(shapes or {})))

    def run(
        self,
        inputs: Mapping[Any, Any],
        out: Mapping[Any, Any] | None = None,
        timeout: float | None = None,
    ) -> dict[str, Array]:
        """Runs once on NumPy arrays or DLPack tensors, and returns each output by name. It is a new
        array, unless `out` gives one to write into. `timeout` is in seconds."""
        model = self._variant_for(inputs) if self._model.defaults else self
        targets = None if out is None else self._targets(out)
        results = model._runner.run(model._ordered(inputs), targets, timeout, None)
        return dict(zip(self._output_names, results))  # noqa: B905 (checking takes 0.3 µs)

    def save(
        self,
        path: str | os.PathLike[str],
        shapes: Mapping[Any, ShapeRange] | Sequence[Mapping[Any, ShapeRange]] | None = None,
        *,
        targets: str | Sequence[str] = (),
        examples: Mapping[Any, Any] | Sequence[Mapping[Any, Any]] | None = None,
        threads: Sequence[int] = (),
        largest_size: int = 4096,
        timeout: float | None = None,
    ) -> SavedInfo:
        """Writes a file that loads like any model, and runs without the compiler. `shapes` gives
        those of the inputs with open sizes, with a pair for a range. `examples` are inputs of runs
        that it must serve. Either may be a list. The other options are `sennit compile`'s."""
        runs = as_list(examples)
        model = self._variant_for(runs[0]) if runs else self
        inputs = model._model.inputs
        groups = [
            {
                position: read_range(shape, f"input '{inputs[position].name}'")
                for position, shape in _by_position(group, inputs, "input").items()
            }
            for group in as_list(shapes)
        ]
        settings = save_settings(targets, threads, largest_size)
        ordered = [model._ordered(run) for run in runs]
        saved = SavedInfo(
            **model._runner.save(encode_path(path), settings, groups, ordered, timeout)
        )
        for gap in saved.gaps:
            warnings.warn(f"some runs will find no plan: {gap}", RuntimeWarning, stacklevel=2)
        return saved

    def _variant_for(self, inputs: Mapping[Any, Any]) -> CompiledModel:
        """A default is compiled in as a constant, so giving it a value takes another model."""
        if not isinstance(inputs, Mapping) or len(inputs) <= len(self._input_names):
            return self
        names = tuple(tensor.name for tensor in self._model.defaults if tensor.name in inputs)
        if names and names not in self._variants:
            model = with_inputs(self._model, list(names))
            self._variants[names] = CompiledModel(model, self._settings, self._constants)
        return self._variants.get(names, self)

    def _ordered(self, inputs: Mapping[Any, Any]) -> list[Any]:
        names = self._input_names
        if type(inputs) is dict and len(inputs) == len(names):
            try:
                return [inputs[name] for name in names]
            except KeyError:
                pass
        placed = _by_position(inputs, self._model.inputs, "input")
        for position, name in enumerate(names):
            if position not in placed:
                raise InvalidError(f"the input '{name}' is missing")
        return [placed[position] for position in range(len(names))]

    def _targets(self, out: Mapping[Any, Any]) -> list[Any]:
        names = self._output_names
        if type(out) is dict and list(out) == names:
            return list(out.values())
        placed = _by_position(out, self._model.outputs, "output")
        return [placed.get(position) for position in range(len(names))]

    def _types(self, shapes: Shapes) -> list[tuple[str, tuple[int, ...]]]:
        placed = _by_position(shapes, self._model.inputs, "input")
        types = []
        for position, tensor in enumerate(self._model.inputs):
            what = f"input '{tensor.name}'"
            given: Any = placed.get(position, tensor.fixed_shape)
            if given is None:
                raise InvalidError(f"the {what} has open sizes; give its shape")
            element = element_of(given.dtype, what) if hasattr(given, "dtype") else tensor.element
            types.append((element, read_shape(getattr(given, "shape", given), what)))
        return types

    def __reduce__(self) -> tuple[type[CompiledModel], tuple[Any, ...]]:
        return CompiledModel, (self._model, self._settings, self._constants)

    def __repr__(self) -> str:
        return repr(self._model).replace("Model", "CompiledModel", 1)


def _copy_constants(model: Model, given: Mapping[Any, Any]) -> dict[int, Array]:
    """The copies serve pickles and chains, whatever the caller does to its arrays afterwards."""
    copies: dict[int, Array] = {}
    for key, value in given.items():
        found = [number for number in model.constants if str(number) == str(key)]
        found += [number for number, tensor in model.constants.items() if tensor.name == key]
        if not found:
            known = ", ".join(map(str, model.constants)) or "none"
            raise InvalidError(f"graph constant {key!r} is unknown: the model has {known}")
        if found[0] in copies:
            raise InvalidError(f"graph constant {found[0]} is given twice")
        copies[found[0]] = _native.copy_constant(model._native, found[0], value)
    return copies


def _announce(compiled: CompiledModel) -> CompiledModel:
    for notice in compiled._runner.notices():
        warnings.warn(notice, RuntimeWarning, stacklevel=3)
    return compiled


def compile(  # noqa: A001
    model: Source | Model,
    device: str | None = None,
    threads: int | None = None,
    precision: str | None = None,
    constants: Mapping[Any, Any] | None = None,
    *,
    target: str | None = None,
    layout: str | None = None,
    disable: Collection[str] | None = None,
    seed: int | None = None,
    **options: Unpack[LoadOptions],
) -> CompiledModel:
    """Makes a model ready to run. It takes what `load` takes, or what that gives. The options and
    their defaults are those of the `sennit` command. Graph constants go by id or by name."""
    if not isinstance(model, Model):
        model = load(model, **options)
    elif options:
        raise TypeError(f"the model is loaded already: give {', '.join(options)} to sennit.load")
    settings = compile_settings(device, threads, precision, target, layout, disable, seed)
    return _announce(CompiledModel(model, settings, _copy_constants(model, constants or {})))


def _inherit_settings(parts: Sequence[object], chosen: dict[str, Any]) -> dict[str, Any]:
    inherited: dict[str, Any] = {}
    for part in parts:
        for name, value in part._settings.items() if isinstance(part, CompiledModel) else ():
            if inherited.setdefault(name, value) != value and name not in chosen:
                raise InvalidError(f"the chain's models differ in {name}: give it to sennit.chain")
    return inherited | chosen


def _inherit_constants(parts: Sequence[object], models: Sequence[Model]) -> dict[int, Array]:
    """Follows the chain's numbering: if one of a model's ids is taken, all of them are raised."""
    taken: set[int] = set()
    inherited: dict[int, Array] = {}
    for part, model in zip(parts, models, strict=True):
        first = 0 if taken.isdisjoint(model.constants) else max(taken) + 1
        taken.update(first + number for number in model.constants)
        if isinstance(part, CompiledModel):
            inherited |= {first + number: value for number, value in part._constants.items()}
    return inherited


def _model_of(part: Source | Model | CompiledModel) -> Model:
    if isinstance(part, CompiledModel):
        return part._model
    return part if isinstance(part, Model) else load(part)


def chain(
    models: Iterable[Source | Model | CompiledModel],
    device: str | None = None,
    threads: int | None = None,
    precision: str | None = None,
    constants: Mapping[Any, Any] | None = None,
    *,
    target: str | None = None,
    layout: str | None = None,
    disable: Collection[str] | None = None,
    seed: int | None = None,
) -> CompiledModel:
    """Compiles networks and shaders as one graph, in which output i of each is input i of the next.
    Compiled parts bring their graph constants and options along, unless others are given here."""
    if isinstance(models, str | bytes):
        raise TypeError("expected a list of models")
    parts = list(models)
    loaded = [_model_of(part) for part in parts]
    joined = join(loaded)
    chosen = compile_settings(device, threads, precision, target, layout, disable, seed)
    values = _inherit_constants(parts, loaded) | _copy_constants(joined, constants or {})
    return _announce(CompiledModel(joined, _inherit_settings(parts, chosen), values))
