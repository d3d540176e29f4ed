"""What does each ingredient of the default recipe add? Each is left out in turn.

python -m benchmarks.ingredients RUN [--study DIR] [--seeds 1] [--only noise speed]

RUN is an online run by the default recipe, whose sets, folds and first head are used.
"""

import argparse
import copy
from collections import defaultdict
from dataclasses import replace

import torch

import heads
from featbank.devices import seeded
from featbank.study.folder import Study
from heads.batches import Crops
from heads.decoder import evidence_power, learn_transitions
from heads.examples import Examples
from heads.features import CACHE_BYTES, Features
from heads.fitting import fit
from heads.model import Layout, Model
from heads.planning import Plan, Planner
from heads.recipes import Recipe
from heads.scoring.frames import Labels, frame_scores

OFF = {"centred": False, "noise": 0, "speed": 1, "smoothing": 0, "blending": 0}


def variants(plan: Plan, examples: Examples) -> dict[str, tuple[Examples, Recipe, list[int]]]:
    """By what is left out: the examples, the recipe, and the sets that it reads."""
    names, recipe = plan.settings.feature_sets, plan.recipe
    every = list(range(len(names)))

    def only(sets: list[int], views: int | None = None) -> tuple[Examples, Recipe, list[int]]:
        found = copy.copy(examples)
        found.rows = [examples.rows[n][:views] for n in sets]
        found.projections = [examples.projections[n] for n in sets]
        found.memorised = [examples.memorised[n] for n in sets]
        return found, recipe, sets

    found = {"nothing": only(every), "views": only(every, 1)}
    found |= {names[n]: only([k for k in every if k != n]) for n in every if len(every) > 1}
    for key, off in OFF.items():
        if key != "blending" or any(examples.memorised):
            found[key] = examples, replace(recipe, **{key: off}), every
    return found


def trained(plan: Plan, examples: Examples, recipe: Recipe) -> Model:
    layout = Layout(
        gestures=examples.gestures,
        reads="all",
        heads=plan.settings.heads[:1],
        shape={"feature_dim": examples.width * (1 + recipe.centred), "look_ahead": 0},
        centred=recipe.centred,
        evidence=evidence_power(plan.fps, 0),
    )
    model = Model(layout, examples.projections)
    transitions = learn_transitions(examples.labels.values(), model.gestures, plan.fps)
    model.transitions.copy_(torch.from_numpy(transitions))
    fit(model.heads[0], Crops(examples, recipe, whole=False), recipe)
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("--study", default=".")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--only", nargs="+")
    asked = parser.parse_args()
    run = heads.load(asked.run, asked.study)
    plan = Planner(Study(asked.study)).plan(run.settings, run.name)
    videos: dict[str, list[tuple[Labels, Labels]]] = defaultdict(list)
    for fold, stored in zip(plan.split.folds, plan.sets, strict=True):
        sets = [Features(found, torch.device("cpu"), "all", CACHE_BYTES) for found in stored]
        with seeded(fold.name):
            found = variants(plan, Examples(sets, fold.train))
        for name, seed in ((n, s) for n in asked.only or found for s in range(asked.seeds)):
            examples, recipe, read = found[name]
            with seeded(seed, fold.name):
                models = {name: (model := trained(plan, examples, recipe))}
            if name == "nothing":
                models["decoder"] = copy.copy(model)
                models["decoder"].layout = replace(model.layout, evidence=None)
            for video, segments in fold.test.items():
                truth = stored[0].videos[video].timeline.labels(segments)
                for key, each in models.items():
                    guesses = each.scores([sets[n].read(video) for n in read]).argmax(1)
                    videos[key].append((truth, [each.gestures[index] for index in guesses]))
    for name, pairs in videos.items():
        scores = frame_scores(pairs, None)["frame"]
        print(f"without {name:<20} accuracy {scores['accuracy']:.1f}, edit {scores['edit']:.1f}")


if __name__ == "__main__":
    main()
