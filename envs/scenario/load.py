"""Scenarios from YAML and back, with `--set` overrides and one clear message for a mistake."""

import copy
import re
import typing
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, reduce
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from zonewise.configs import CONFIGS
from zonewise.envs.errors import InputError, suggest
from zonewise.envs.files.collector import collector_paused
from zonewise.envs.files.documents import parse_yaml, read_yaml
from zonewise.envs.scenario.base import over_limit
from zonewise.envs.scenario.quantities import TYPED, format_bytes
from zonewise.envs.scenario.schema import Scenario
from zonewise.envs.scenario.slips import IMPORTED, slips

Overrides = Mapping[str, Any]  # a dotted key such as workloads.web.replicas, and its new value
Location = tuple[int | str, ...]  # the keys and indices that lead to a value
Model = TypeVar("Model", bound=BaseModel)


def built_in_paths() -> dict[str, Path]:
    return {path.stem: path for path in sorted((CONFIGS / "scenarios").glob("*.yaml"))}


def read_scenario(path: Path, overrides: Overrides | None = None, typed: bool = False) -> Scenario:
    document = read_yaml(path)
    if not isinstance(document, dict):
        raise InputError(
            f"{path} is empty, or not a scenario. `zonewise scenarios web-shop` prints one to copy."
        )
    if document.keys() & {"apiVersion", "Subnets"}:
        raise InputError(f"{path} is an export. Make a scenario of it with `zonewise import`.")
    return parse_scenario({"name": path.stem} | document, str(path), overrides, typed)


def parse_scenario(
    document: dict[str, Any],
    source: str = "scenario",
    overrides: Overrides | None = None,
    typed: bool = False,
) -> Scenario:
    """Likely slips are refused in a document that was `typed`, or that has overrides."""
    if not (typed or overrides):
        return validate(Scenario, document, source)
    if document.get("version") == 1 and str(document.get("description")).startswith(IMPORTED):
        document = _with_units(document)
    if overrides:
        document, source = with_overrides(document, overrides), f"{source}, with its overrides"
    scenario = validate_typed(Scenario, document, source)
    for slip in slips(scenario):
        raise InputError(f"{source}: {slip}{'' if slip.endswith('?') else '.'}")
    return scenario


def _with_units(value: Any, key: str = "") -> Any:
    """An import of version 1, which wrote a cluster's odd quantities bare, as it is written now."""
    if isinstance(value, dict):
        return {name: _with_units(each, name) for name, each in value.items()}
    if isinstance(value, list):
        return [_with_units(each) for each in value]
    if type(value) is int and key == "memory" and value % 1024:  # it gave the others a unit
        return format_bytes(value)
    return f"{value}000m" if type(value) is int and key == "cpu" and value >= 100 else value


def to_document(scenario: Scenario) -> dict[str, Any]:
    """The scenario as plain data, without the keys that are at their defaults."""
    changed = scenario.model_dump(mode="json", by_alias=True, exclude_defaults=True)
    return {"version": scenario.version} | changed


@collector_paused()
def to_yaml(scenario: Scenario) -> str:
    return yaml.dump(
        to_document(scenario), Dumper=yaml.CSafeDumper, sort_keys=False, default_flow_style=None
    )


def changed(scenario: Scenario, overrides: Overrides) -> Scenario:
    return (
        parse_scenario(to_document(scenario), scenario.name, overrides) if overrides else scenario
    )


def parse_overrides(assignments: Sequence[str]) -> dict[str, Any]:
    """`key=value` strings, each value read as YAML."""
    overrides = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not (equals and key.strip()):
            raise InputError(f"--set {assignment}: write it as key=value, like tick=30s.")
        overrides[key.strip()] = parse_yaml(value, f"--set {assignment}")
    return overrides


def with_overrides(document: dict[str, Any], overrides: Overrides) -> dict[str, Any]:
    """A changed copy. In a list, a step of the key is a name, an index, `*` (all) or `+` (new)."""
    for key, value in overrides.items():
        document = _assigned(document, key, value, key)
    return document


def _assigned(node: Any, path: str, value: Any, key: str) -> Any:
    if not path:
        return copy.deepcopy(value)
    step, _, rest = path.partition(".")
    if step == "+" and isinstance(node, list | None):
        return [*(node or []), _assigned(None, rest, value, key)]
    if isinstance(node, dict | None):
        node = node or {}
        step = _longest_step(path, node) or step
        return node | {step: _assigned(node.get(step), path[len(step) + 1 :], value, key)}
    if not isinstance(node, list):
        raise InputError(f"--set {key}: {node!r:.60} has no key {step!r}.")
    names = [str(item.get("name")) if isinstance(item, dict) else "" for item in node]
    if name := _longest_step(path, names):
        chosen, rest = [names.index(name)], path[len(name) + 1 :]
    elif step == "*":
        chosen = list(range(len(node)))
    elif step.isdecimal() and int(step) < len(node):
        chosen = [int(step)]
    else:
        raise InputError(f"--set {key}: there is no entry {step!r}. {suggest(step, names)}")
    node = list(node)
    for index in chosen:
        node[index] = _assigned(node[index], rest, value, key)
    return node


def _longest_step(path: str, names: Any) -> str:
    """The longest name that starts the path, since names may hold dots themselves."""
    return max((n for n in map(str, names) if f"{path}.".startswith(f"{n}.")), key=len, default="")


def validate(model: type[Model], document: Any, source: str, context: str | None = None) -> Model:
    """Validate any settings document, naming the file, key and remedy of its first mistake."""
    try:
        return model.model_validate(document, context=context)
    except ValidationError as error:
        # Another version explains unknown keys, and a mistyped key explains a missing one.
        mistake = min(
            error.errors(), key=lambda e: (e["loc"] != ("version",), e["type"] != "extra_forbidden")
        )
        parts = (source, _dotted(document, mistake["loc"]), _problem(model, mistake))
        message = ": ".join(part for part in parts if part)
        raise InputError(message if message.endswith((".", "?")) else f"{message}.") from None


def validate_typed(model: type[Model], document: Any, source: str) -> Model:
    """As `validate`, for what a person wrote: a missing unit or `true` for a number is refused."""
    valid = validate(model, document, source, TYPED)
    for location in _switches(document):
        read: Any = reduce(_part, location, valid)
        if type(read) in (int, float):
            key = _dotted(document, location)
            raise InputError(f"{source}: {key}: this takes a number, not true or false.")
    return valid


def _switches(document: Any, at: Location = ()) -> Iterator[Location]:
    """Where it has true or false."""
    for step, value in document.items() if isinstance(document, dict) else enumerate(document):
        if isinstance(value, bool):
            yield (*at, step)
        elif isinstance(value, (dict, list)):
            yield from _switches(value, (*at, step))


def _part(read: Any, step: Any) -> Any:
    """What one step of a location was read as, or None."""
    if isinstance(read, BaseModel):
        return getattr(read, _field_names(type(read)).get(step, step), None)
    if isinstance(read, tuple) and isinstance(step, int):
        return read[step]
    return read.get(step) if isinstance(read, dict) else None


@cache
def _field_names(model: type[BaseModel]) -> dict[str, str]:
    """By their keys in a document."""
    return {field.alias or name: name for name, field in model.model_fields.items()}


def _problem(model: type[BaseModel], mistake: Mapping[str, Any]) -> str:
    """Pydantic's finding in the words of a YAML file, with the remedy."""
    given, location, context = mistake["input"], mistake["loc"], mistake.get("ctx", {})
    match mistake["type"]:
        case "extra_forbidden":
            return f"unknown key. {suggest(str(location[-1]), _keys_at(model, location[:-1]))}"
        case "missing":
            return "this key is required. Add it"
        case _ if given is None:
            return "it has no value. Give it one, or remove it"
        case "value_error":
            return str(context["error"])
        case "literal_error":
            choices = re.findall(r"'(.*?)'", context["expected"]) or context["expected"].split(
                " or "
            )
            return f"{given!r:.60} is not allowed. {suggest(str(given), choices)}"
        case "too_long":
            return over_limit(len(given), "entries", context["max_length"])
        case "too_short":
            return "it is empty. List at least one"
        case "tuple_type":
            return f"{given!r:.60} is not a list. Put it in [brackets], or after a dash"
        case "model_type" | "dict_type":
            return f"{given!r:.60} is not a mapping. Write it as key: value"
        case "string_type":
            return f"{given!r:.60} is not text. Put it in quotes"
    return f"{mistake['msg']}, not {given!r:.60}"


def _dotted(document: Any, location: Sequence[int | str]) -> str:
    steps = []
    for step in location:
        if isinstance(document, dict):
            document = document.get(step)
        elif isinstance(document, list) and isinstance(step, int):
            document = document[step]
            step = (document.get("name") or step) if isinstance(document, dict) else step
        steps.append(f"{step!s:.100}")
    return ".".join(steps)


def _keys_at(model: type[BaseModel], location: Sequence[int | str]) -> list[str]:
    names = _field_names(model)
    for index, step in enumerate(location):
        if step in names and (inner := _model_in(model.model_fields[names[str(step)]].annotation)):
            return _keys_at(inner, location[index + 1 :])
    return list(names)


def _model_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_in, typing.get_args(annotation))), None)
