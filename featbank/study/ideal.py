"""The ideal sequence of a task, as study.toml writes it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from featbank.errors import FeatbankError, nearest
from featbank.labels.source import label_key
from featbank.text import tidy

# A gesture, {"repeat": steps} for once or more, or {"optional": steps} for once or not at all.
Step = str | Mapping[str, Sequence["Step"]]
Ideal = Sequence[Step]
EVERY_TASK = ""
MAX_STEPS = 500
EXAMPLE = '["G1", { repeat = ["G2", "G3"] }, { optional = "G4" }]'


def parse_ideals(value: object) -> dict[str, Ideal]:
    """By task, from one list or from a table with a list for each task."""
    tasks = value if isinstance(value, dict) else {EVERY_TASK: value}
    for task, steps in tasks.items():
        if not isinstance(steps, list):
            raise FeatbankError(
                f"expected a list such as {EXAMPLE}, but found {task}{' = ' * bool(task)}{steps!r}."
            )
    return {tidy(task): _steps(steps) for task, steps in tasks.items()}


def ideal_of(ideals: Mapping[str, Ideal], task: str, gestures: Sequence[str]) -> Ideal:
    """A task's sequence, spelled as its gestures are. Empty if it has none."""
    by_key = {label_key(name): steps for name, steps in ideals.items()}
    spellings = {label_key(gesture): gesture for gesture in gestures}

    def spelled(step: Step) -> Step:
        if not isinstance(step, str):
            return {kind: list(map(spelled, inner)) for kind, inner in step.items()}
        if label_key(step) not in spellings:
            raise FeatbankError(
                f"study.toml, 'ideal': no video{f' of {task}' * bool(task)} is labelled '{step}'."
                f"{nearest(step, gestures)} Correct it, or give each task its own sequence "
                "under [ideal]."
            )
        return spellings[label_key(step)]

    return list(map(spelled, by_key.get(label_key(task), ideals.get(EVERY_TASK, ()))))


def ideal_mistakes(
    ideals: Mapping[str, Ideal], gestures: Mapping[str, Sequence[str]]
) -> Iterator[str]:
    """Tasks and gestures that the study does not have. `gestures` are by task."""
    for task in ideals:
        if task != EVERY_TASK and label_key(task) not in map(label_key, gestures):
            yield (
                f"study.toml, 'ideal': there is no task '{task}'.{nearest(task, gestures)} "
                "Name it as trials.csv does."
            )
    for task, known in gestures.items():
        try:
            ideal_of(ideals, task, known)
        except FeatbankError as error:
            yield str(error)


def gestures_in(ideal: Ideal) -> Iterator[str]:
    """One for each step, in the order written."""
    for step in ideal:
        yield from [step] if isinstance(step, str) else gestures_in(*step.values())


def _steps(value: Any) -> list[Step]:
    steps: list[Step] = []
    for item in value if isinstance(value, list) and value else [value]:
        match item:
            case str() if tidy(item):
                steps.append(tidy(item))
            case {"repeat": inner, "times": int(times)} if len(item) == 2 and times > 0:
                steps += _steps(inner) * min(times, MAX_STEPS + 1)
            case {"repeat": inner} | {"optional": inner} if len(item) == 1:
                steps.append(dict.fromkeys(item, _steps(inner)))
            case _:
                raise FeatbankError(f"expected steps such as {EXAMPLE}, but found {item!r}.")
    if len(list(gestures_in(steps))) > MAX_STEPS:
        raise FeatbankError(f"over {MAX_STEPS} steps. Use 'repeat' without 'times'.")
    return steps
