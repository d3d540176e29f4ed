"""A run's heads, joined to the backbones that it was trained on."""

from dataclasses import replace
from fractions import Fraction
from functools import cache, partial

from featbank.backbones import find_architecture
from featbank.backbones.loading import load_backbone, tuned_part
from featbank.backbones.weights import Weights, find_weights
from featbank.bank import Bank, SetSpec
from featbank.errors import FeatbankError, UnknownName
from featbank.extraction.kept import weights_of
from featbank.study.folder import Study
from heads.runs import Run
from heads.use.context import Context, descriptions_of
from heads.use.parts import Layers, Member, Network, Parts, ReadoutShape, Softmax


def parts_of_run(run: Run, study: Study, seed: int | None) -> Parts:
    seeds, record, bank = run.settings.seeds, run.record, Bank(study.bank_path)
    seed = seeds[0] if seed is None else seed
    if seed not in seeds:
        raise UnknownName("seed", str(seed), map(str, seeds))
    _check_usable(run)
    specs, prints = list(map(SetSpec.from_json, record["sets"])), record["fingerprints"]
    on_bank, members = cache(partial(_on_bank, run, bank)), []
    is_joint = run.settings.end_to_end is not None
    for number, fold in enumerate(record["folds"]):
        hashes = record["backbones"][seeds.index(seed)][number]
        own = [replace(spec, weights=sha) for spec, sha in zip(specs, hashes, strict=True)]
        if is_joint:
            networks = [_end_to_end(run, bank, own[0], seed, number)]
        else:
            networks = list(map(on_bank, run.settings.feature_sets, own))
        members.append(
            Member(
                number=number,
                networks=tuple(networks),
                model=Softmax(tuple(fold["gestures"])) if is_joint else run.model(seed, number),
                held_out=frozenset(prints[video] for video in fold["test"]),
                trained_on=frozenset(prints[video] for video in fold["train"]),
            )
        )
    return Parts(
        name=run.name,
        gestures=tuple(record["gestures"]),
        descriptions=descriptions_of(record["gestures"], study),
        fps=Fraction(record["fps"]),
        members=members,
        context=cache(lambda: Context.of_run(run, study)),
        fingerprints=prints,
    )


def _check_usable(run: Run) -> None:
    run.verify()
    if any("imported" in spec for spec in run.record["sets"]):
        raise FeatbankError(
            f"{run.path}: trained on imported features, whose backbone is not known, so it cannot "
            "read a video. Train on a set from `featbank extract`."
        )
    if run.settings.uses_boundaries:
        raise FeatbankError(
            f"{run.path}: --protocol instance must be told where each gesture starts and ends, "
            "which a new video does not say. Train with --protocol window."
        )


def _on_bank(run: Run, bank: Bank, name: str, spec: SetSpec) -> Network:
    folds = bank[name].folds if name in bank else []
    if (stored := next((fold for fold in folds if fold.spec == spec), None)) is None:
        raise _stale(run, f"the set '{name}' in {bank.path} is gone, or has another backbone now")
    layers = cache(lambda: _layers(spec, weights_of(bank, name, spec)))
    return Network(replace(spec, views=1), layers, stored)


def _end_to_end(run: Run, bank: Bank, spec: SetSpec, seed: int, fold: int) -> Network:
    path = bank.backbones(run.record["uses"][run.settings.seeds.index(seed)]).weights_path(fold)

    def layers() -> Layers:
        weights = find_weights(find_architecture(spec.backbone), path) if path.exists() else None
        if weights is None or weights.identity != spec.weights:
            raise _stale(run, f"{path} is gone, or has changed")
        return _layers(spec, weights, run.settings.head, narrow=run.settings.recipe != "paper")

    return Network(spec, cache(layers))


def _layers(
    spec: SetSpec, weights: Weights, head: str | None = None, *, narrow: bool = True
) -> Layers:
    """With the readout that tuning left, if it is `head` or a classifier."""
    backbone, history = load_backbone(spec, weights), weights.history
    if history is None or not (head or weights.logit_gestures):
        return Layers(backbone)
    shape = ReadoutShape(
        head=head, map_shape=history.map_shape, gestures=len(history.gestures), narrow=narrow
    )
    return Layers(backbone, shape.restore(tuned_part(weights, "readout")), shape)


def _stale(run: Run, cause: str) -> FeatbankError:
    return FeatbankError(f"{run.path}: {cause}. Delete this folder, and train the run again.")
