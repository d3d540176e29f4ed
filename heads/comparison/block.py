"""One comparison block: from its TOML to a list of models."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import product
from math import prod
from typing import Any

from featbank.errors import FeatbankError, UnknownName, refuse
from heads.comparison import keys

MAX_GRID = 1000
GRIDDED = (*keys.SETTINGS, "metric")
TABLES = ("model", "set", "published")


@dataclass(frozen=True)
class Place:
    """A table of TOML in a document. tomllib keeps no line numbers, so we find them in the text."""

    file: str
    first: int  # the number of the first of `lines`
    lines: list[str]
    parent: "Place | None" = None

    def of(self, key: str = "") -> str:
        """Such as 'study.md, line 7': where the key is set, or else where the table starts."""
        return f"{self.file}, line {self._line(key) or self.first}"

    def table(self, kind: str, index: int) -> "Place":
        starts = self._matching(rf"\s*\[\[\s*{kind}\s*\]\]")
        if index >= len(starts):  # written inline
            return Place(self.file, self._line(kind) or self.first, [], self)
        stops = [stop for stop in self._matching(r"\s*\[\[") if stop > starts[index]]
        lines = self.lines[starts[index] : min(stops, default=None)]
        above = Place(self.file, self.first, self.lines[: self._matching(r"\s*\[\[")[0]])
        return Place(self.file, self.first + starts[index], lines, above)

    def _line(self, key: str) -> int | None:
        if found := key and self._matching(rf"""[\s\["']*{re.escape(key)}["']?\s*[=\].]"""):
            return self.first + found[0]
        return self.parent._line(key) if self.parent else None

    def _matching(self, pattern: str) -> list[int]:
        return [index for index, line in enumerate(self.lines) if re.match(pattern, line)]


@dataclass(frozen=True, kw_only=True)
class Model:
    """One point of a [[model]]'s grid."""

    name: str
    label: str  # the name, with what tells it from the other points but for their label budgets
    settings: dict[str, Any]
    place: Place
    sets: Mapping[str, "Set"] = field(default_factory=dict)  # that its `features` may name


@dataclass(frozen=True)
class Set:
    """A [[set]]: features that the block makes, for its models to read and join."""

    name: str
    settings: dict[str, Any]
    place: Place


@dataclass(frozen=True, kw_only=True)
class Block:
    models: list[Model] = field(default_factory=list)
    published: list[dict[str, Any]] = field(default_factory=list)
    baseline: str | None = None
    metrics: tuple[str, ...] = ()


def read_block(place: Place) -> Block:
    """Raises one error for all the block's problems."""
    try:
        values = tomllib.loads("\n" * (place.first - 1) + "\n".join(place.lines))
    except tomllib.TOMLDecodeError as error:
        raise FeatbankError(
            f"{place.file}: {error}. A comparison block holds TOML: text in straight quotes, "
            "a Windows path in single quotes, and numbers such as 0.6."
        ) from None
    problems: list[str] = []
    tables = {kind: _tables(values.pop(kind, []), kind, place, problems) for kind in TABLES}
    shared = _read(values, keys.BLOCK, place, problems, also=TABLES)
    own = [(_read(found, keys.MODEL, at, problems), at) for found, at in tables["model"]]
    published = [_quoted(found, at, problems) for found, at in tables["published"]]
    sets = _sets(tables["set"], problems)
    refuse(problems)
    (baseline,), metrics = shared.pop("baseline", [None]), shared.pop("metric", [])
    models = [
        replace(m, sets=sets) for found, at in own for m in _grid(shared, found, at, problems)
    ]
    problems += _clashes(models)
    read = {name for model in models for name in model.settings.get("features", "").split(",")}
    if read <= {"", *sets}:  # else a name may be mistyped, and planning suggests the right one
        unread = (found for name, found in sets.items() if name not in read)
        problems += (f"{s.place.of()}: no model has '{s.name}' in its 'features'." for s in unread)
    names = dict.fromkeys(name for model in models for name in (model.name, model.label))
    if baseline is not None and baseline not in names:
        problems.append(f"{place.of('baseline')}: {UnknownName('model', baseline, names)}")
    if not (own or published):
        problems.append(f"{place.of()}: this block is empty. Add a [[model]].")
    refuse(dict.fromkeys(problems))
    return Block(models=models, published=published, baseline=baseline, metrics=tuple(metrics))


def _tables(
    found: object, kind: str, place: Place, problems: list[str]
) -> list[tuple[dict[str, Any], Place]]:
    if not isinstance(found, list) or not all(isinstance(table, dict) for table in found):
        problems.append(f"{place.of(kind)}: start each {kind} with [[{kind}]], in double brackets.")
        return []
    return [(table, place.table(kind, index)) for index, table in enumerate(found)]


def _read(
    values: Mapping[str, Any],
    readers: Mapping[str, keys.Reader],
    place: Place,
    problems: list[str],
    also: tuple[str, ...] = (),
) -> dict[str, list[Any]]:
    """Each key's values, checked."""
    read = {}
    for key, value in values.items():
        listed = value if isinstance(value, list) else [value]
        try:
            if key not in readers and key in keys.BLOCK and place.parent:
                raise FeatbankError("it must stand at the top of the block, above any [[table]].")
            if key not in readers:
                raise UnknownName("key", key, [*also, *readers])
            if not listed or (len(listed) > 1 and (readers is keys.SET or key not in GRIDDED)):
                raise FeatbankError(f"expected a value, but found a list of {len(listed)}.")
            read[key] = list(dict.fromkeys(map(readers[key], listed)))
        except FeatbankError as error:
            problems.append(f"{place.of(key)}, '{key}': {error}")
    return read


def _sets(tables: list[tuple[dict[str, Any], Place]], problems: list[str]) -> dict[str, Set]:
    sets = {}
    for values, place in tables:
        if missing := [key for key in ("name", "backbone") if key not in values]:
            problems.append(f"{place.of()}: a [[set]] needs a '{missing[0]}'.")
        settings = {
            key: found for key, (found,) in _read(values, keys.SET, place, problems).items()
        }
        unused = keys.meaningless(settings)
        problems += (
            f"{place.of(key)}: '{key}' {unused[key]}." for key in settings if key in unused
        )
        if (name := settings.pop("name", "")) in sets or "," in name:
            problems.append(f"{place.of('name')}: give each [[set]] one name of its own.")
        sets[name] = Set(name, settings, place)
    return sets


def _quoted(values: Mapping[str, Any], place: Place, problems: list[str]) -> dict[str, Any]:
    if missing := [key for key in ("name", "source") if key not in values]:
        problems.append(f"{place.of()}: a [[published]] row needs a '{missing[0]}'.")
    return {key: found for key, (found,) in _read(values, keys.PUBLISHED, place, problems).items()}


def _grid(
    shared: dict[str, list[Any]], own: dict[str, list[Any]], place: Place, problems: list[str]
) -> list[Model]:
    """A shared setting reaches only the models that have a use for it."""
    (given,) = own.pop("name", [None])
    axes = {k: v for k, v in shared.items() if k != "features" or "backbone" not in own} | own
    if prod(map(len, axes.values())) > MAX_GRID:
        problems.append(f"{place.of()}: this grid has over {MAX_GRID} points. Shorten its lists.")
        return []
    points = []
    for values in product(*axes.values()):
        settings = dict(zip(axes, values, strict=True))
        unused = keys.meaningless(settings)
        if (kept := {k: v for k, v in settings.items() if k not in unused}) not in points:
            points.append(kept)
    for key in own.keys() - {key for point in points for key in point}:
        problems.append(f"{place.of(key)}: '{key}' {keys.meaningless(points[0])[key]}.")
    if not axes.keys() & {"backbone", "features"}:
        problems.append(f"{place.of()}: this model needs a 'backbone', or existing 'features'.")
    varied = [k for k, v in axes.items() if len(v) > 1 and k not in ("annot", "task", "split")]
    models = []
    for point in points:
        name = given or _default_name(point)
        shown = [k for k in varied if k in point and (given or k not in NAMING)]
        details = ", ".join(f"{key} {point[key]}" for key in shown)
        label = f"{name}, {details}" if details else name
        models.append(Model(name=name, label=label, settings=point, place=place))
    return models


NAMING = ("features", "backbone", "tune", "head")


def _default_name(settings: Mapping[str, Any]) -> str:
    words = ({"head": "transformer", **settings}.get(key, "none") for key in NAMING)
    return " + ".join(word for word in words if word != "none")


def _clashes(models: list[Model]) -> Iterator[str]:
    """Two rows of one table that a reader could not tell apart."""
    seen: dict[object, Model] = {}
    for model in models:
        get = model.settings.get
        key = model.label, get("annot", 1), get("task"), get("split"), get("split_seed", 0)
        if (first := seen.setdefault(key, model)) is not model:
            yield (
                f"{model.place.of('name')}: '{model.label}' also names the model on line "
                f"{first.place.first}. Give each its own name."
            )
