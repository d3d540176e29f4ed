"""Names for tuned sets: readable, and different for different settings."""

from collections.abc import Mapping
from typing import Any

from featbank.backbones import find_architecture
from featbank.extraction.settings import Source
from featbank.files import digest, slug
from featbank.study.folder import Study
from featbank.tuning.recipes import usual_views


def default_name(
    study: Study,
    source: Source,
    objective: str,
    seed: int,
    settings: Mapping[str, Any],
    given: str | None,
    *,
    several: bool,
) -> str:
    """`given` is the user's own name, which gains the task if it must serve `several`."""
    task, spec = settings["task"], source.spec
    if given is not None:
        return f"{given}-{slug(task)}" if several else given
    architecture = find_architecture(spec.backbone)
    split = settings["split"] or ("archive" if settings["archive"] else "all")
    words = [*[task] * (len(study.tasks) > 1 and bool(task)), spec.backbone, objective, split]
    parts = list(map(slug, words))
    is_usual = (
        parts == words
        and spec.weights in [found.sha256 for found in architecture.pretrained.values()][:1]
        and spec.geometry == architecture.geometry(study.config.fps)
        and (spec.grid, seed, settings["split_seed"]) == (0, 0, 0)
        and spec.views == usual_views(settings["recipe"])
        and not any(
            settings.get(k) for k in ("validate", "transductive", "steps", "batch", "archive")
        )
    )
    if settings["annot"] != 1:
        parts.append(f"annot{100 * settings['annot']:g}")
    if settings["recipe"] != "default":
        parts.append(settings["recipe"])
    if not is_usual:
        parts.append(digest(spec.to_json(), objective, seed, dict(settings))[:6])
    return "-".join(parts)
