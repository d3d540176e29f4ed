"""From a run's settings to the tuning that carries it out."""

from featbank.backbones import find_architecture
from featbank.bank import Bank
from featbank.errors import FeatbankError, UnknownName
from featbank.extraction.settings import Source, resolve
from featbank.plugins import source_hash
from featbank.splits.leaks import Guard
from featbank.study.folder import Study
from featbank.tuning.planning import Tuning, fold_materials, usual_recipe
from featbank.tuning.recipes import men
from heads.end_to_end.objective import PROTOCOLS, HeadObjective
from heads.settings import EndToEnd, Settings

INSTANCE_FRAMES, WINDOW_FRAMES, WINDOW_STEP, SIZE = 32, 16, 2, "128x171"  # of Men et al.


def plan_tunings(study: Study, guard: Guard, settings: Settings, name: str) -> list[Tuning]:
    """One for each seed, kept in the bank under the run's name."""
    joint, as_published = settings.end_to_end, settings.recipe == "paper"
    assert joint is not None
    if joint.protocol not in PROTOCOLS:
        raise UnknownName("protocol", joint.protocol, PROTOCOLS)
    if settings.lookahead_s != 0 or settings.decoder or len(settings.heads) > 1:
        raise FeatbankError("--end-to-end trains one head, with no --lookahead or --decoder.")
    if joint.window_step is not None and joint.window_step < 1:
        raise FeatbankError("--window-step must be 1 or more.")
    source = _source(study, joint, as_published)
    objective = HeadObjective(
        head=settings.head,
        head_source=source_hash(settings.head),
        protocol=joint.protocol,
        window_step=joint.window_step or (WINDOW_STEP if as_published else 1),
        as_published=as_published,
    )
    recipe = men(source.spec.backbone) if as_published else usual_recipe(source, objective)
    materials = fold_materials(study, guard, source, objective, transductive=settings.transductive)
    recorded = {k: v for k, v in settings.to_json().items() if k not in ("seeds", "features")}
    return [
        Tuning(
            Bank(study.bank_path).backbones(name + f"-seed{seed}" * (len(settings.seeds) > 1)),
            materials,
            spec=source.spec,
            objective=objective,
            recipe=recipe.adjusted(steps=settings.steps, batch=settings.batch),
            seed=seed,
            settings=recorded,
        )
        for seed in settings.seeds
    ]


def _source(study: Study, joint: EndToEnd, as_published: bool) -> Source:
    frames = joint.frames
    is_flat = joint.backbone and find_architecture(joint.backbone).frames == 1
    if is_flat and (joint.protocol == "instance" or as_published):
        raise FeatbankError(f"The paper's protocols need a 3D backbone, not {joint.backbone}.")
    if frames is None and joint.protocol == "instance":
        frames = INSTANCE_FRAMES
    elif frames is None and as_published:
        frames = WINDOW_FRAMES
    if joint.protocol == "instance" and joint.stride not in (None, 1):
        raise FeatbankError("--protocol instance spreads its frames over a gesture. Drop --stride.")
    return resolve(
        study,
        joint.backbone,
        weights=joint.weights or ("random" if as_published else None),
        fps=joint.fps or ("native" if as_published else None),
        frames=frames,
        stride=1 if joint.protocol == "instance" else joint.stride,
        size=joint.size or (SIZE if as_published else None),
        grid=0,
        views=1,
    )
