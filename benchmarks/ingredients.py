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
from featbank.files import seed_of
from featbank.splits import Fold
from featbank.study.folder import Study
from heads.decoder import evidence_power, learn_transitions
from heads.features import Features, joined_blocks
from heads.fitting import Fit, fit
from heads.material import Material
from heads.model import Layout, Model
from heads.planning import Plan, Planner
from heads.recipes import Recipe
from heads.scoring.frames import Labels, frame_scores

OFF = {"centred": False, "noise": 0, "speed": 1, "smoothing": 0, "blending": 0}


class PlainView(Features):
    views = range(1)


def variants(
    plan: Plan, sets: list[Features], video: str
) -> dict[str, tuple[list[Features], Recipe]]:
    """By what is left out: the sets that it reads, and the recipe."""
    recipe, plain = plan.recipe, [PlainView(f.stored, f.device, f.reads, video) for f in sets]
    found = {"nothing": (sets, recipe), "views": (plain, recipe)}
    for name, left_out in zip(plan.settings.feature_sets, sets, strict=True):
        if len(sets) > 1:
            found[name] = [features for features in sets if features is not left_out], recipe
    for key, off in OFF.items():
        if key != "blending" or any(features.stored.exposure.labels for features in sets):
            found[key] = sets, replace(recipe, **{key: off})
    return found


def trained(plan: Plan, fold: Fold, sets: list[Features], recipe: Recipe, seed: int) -> Model:
    material = Material(sets, fold.train, recipe, fold.name, whole=False)
    layout = Layout(
        gestures=material.gestures,
        reads="all",
        heads=plan.settings.heads[:1],
        shape={"feature_dim": material.width * (1 + recipe.centred), "look_ahead": 0},
        centred=recipe.centred,
        evidence=evidence_power(plan.fps, 0),
    )
    with seeded(seed, fold.name):
        model = Model(layout, material.projections)
    transitions = learn_transitions(fold.train.values(), model.gestures, plan.fps)
    model.transitions.copy_(torch.from_numpy(transitions))
    own = seed_of(seed, fold.name, 0)
    fit([Fit(head=model.heads[0], material=material, steps=material.steps, seed=own)], recipe)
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
        video = next(iter(fold.train))
        found = variants(
            plan, [Features(s, torch.device("cpu"), "all", video) for s in stored], video
        )
        for name, seed in ((n, s) for n in asked.only or found for s in range(asked.seeds)):
            sets, recipe = found[name]
            models = {name: (model := trained(plan, fold, sets, recipe, seed))}
            if name == "nothing":
                models["decoder"] = copy.copy(model)
                models["decoder"].layout = replace(model.layout, evidence=None)
            for video, segments in fold.test.items():
                truth = stored[0].videos[video].timeline.labels(segments)
                for key, each in models.items():
                    guesses = each.scores_of_blocks(joined_blocks(sets, video)).argmax(1)
                    videos[key].append((truth, [each.gestures[index] for index in guesses]))
    for name, pairs in videos.items():
        scores = frame_scores(pairs, None)["frame"]
        print(f"without {name:<20} accuracy {scores['accuracy']:.1f}, edit {scores['edit']:.1f}")


if __name__ == "__main__":
    main()
