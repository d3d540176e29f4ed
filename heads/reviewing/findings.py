"""Every figure of one video's review. The page, the CSV and the JSON all show these."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from featbank.text import format_table
from featbank.timeline import Segment, Timeline, joined
from featbank.video.facts import VideoFacts
from heads.predictions import Predictions
from heads.reviewing.departures import KINDS, Departure, departures
from heads.reviewing.ranges import Ranges, ranges_for, with_total
from heads.scoring.frames import frame_scores
from heads.use.context import Context, Tally
from heads.use.stretches import Stretches, stretches_of

MODEL, LABELS = "model", "labels"


@dataclass(frozen=True, kw_only=True)
class Account:
    """What happened, according to the model or to the labels."""

    segments: list[Segment]
    times_s: list[float]  # for each gesture, then for all together
    counts: list[float]
    departures: list[Departure] | None  # None without an ideal sequence


@dataclass(frozen=True, kw_only=True)
class Findings:
    video: str
    duration_s: Fraction
    timeline: Timeline
    standing: str  # 'held out', 'trained on' or 'new'
    context: Context
    stretches: Stretches
    accounts: dict[str, Account]  # the model's and, if there are any, the labels'
    agreement: float | None  # between them, in percent of the labelled time
    ranges: Ranges

    @property
    def uncertain_s(self) -> float:
        return float(sum(span.end_s - span.start_s for span in self.stretches.uncertain))

    def figures(self) -> dict[str, Any]:
        """Its row of the CSV."""
        row: dict[str, Any] = {
            "video": self.video,
            "duration_s": round(float(self.duration_s), 3),
            "standing": self.standing,
            "agreement": None if self.agreement is None else round(self.agreement, 1),
            "uncertain_s": round(self.uncertain_s, 3),
            "uncertain_stretches": len(self.stretches.uncertain),
        }
        names = [*(f":{gesture}" for gesture in self.context.gestures), ""]
        for source, account in self.accounts.items():
            if account.departures is not None:
                kinds = Counter(departure.kind for departure in account.departures)
                row |= {f"{source}_{kind.replace(' ', '_')}": kinds[kind] for kind in KINDS}
            for measure, values in (("time_s", account.times_s), ("count", account.counts)):
                row |= {f"{source}_{measure}{n}": v for n, v in zip(names, values, strict=True)}
        return row

    def summary(self) -> dict[str, Any]:
        """What `heads review --json` prints: the figures, and the moments behind them."""
        found = {
            source: [{**vars(d), "time_s": float(d.time_s)} for d in account.departures]
            for source, account in self.accounts.items()
            if account.departures is not None
        }
        names = self.context.gestures
        ranges = [
            {
                "skill": group.skill,
                "videos": group.videos,
                "time_s": dict(zip(names, group.times_s, strict=False)),
                "count": dict(zip(names, group.counts, strict=False)),
            }
            for group in self.ranges.groups
        ]
        return self.figures() | {
            "departures": found,
            "uncertain": [[float(s.start_s), float(s.end_s)] for s in self.stretches.uncertain],
            "ranges": ranges,
            "place_in_ranges": self.ranges.own_place,
        }


def examine(
    video: str,
    facts: VideoFacts,
    predictions: Predictions,
    context: Context,
    *,
    labels: Sequence[Segment],
    standing: str,
    brief_s: float,
    unsure_below: float,
) -> Findings:
    stretches = stretches_of(predictions, facts.duration_s, brief_s, unsure_below)
    sources = {MODEL: stretches.gestures, LABELS: joined(labels)}
    guess, truth = map(predictions.timeline.labels, sources.values())
    is_member = standing != "new" or facts.fingerprint in context.fingerprints
    return Findings(
        video=video,
        duration_s=facts.duration_s,
        timeline=predictions.timeline,
        standing=standing,
        context=context,
        stretches=stretches,
        accounts={name: _account(found, context) for name, found in sources.items() if found},
        agreement=frame_scores([(truth, guess)])["frame"].get("accuracy"),
        ranges=ranges_for(context, labels, is_member=is_member),
    )


def format_figures(videos: Sequence[Findings]) -> str:
    """One CSV row for each video."""
    rows = [video.figures() for video in videos]
    columns = list(dict.fromkeys(column for row in rows for column in row))
    return format_table([columns, *([row.get(column) for column in columns] for row in rows)])


def _account(segments: list[Segment], context: Context) -> Account:
    tally, ideal = Tally.of(segments, context.gestures), context.ideal
    return Account(
        segments=segments,
        times_s=with_total(tally.times_s, context),
        counts=with_total(tally.counts, context),
        departures=departures(segments, ideal, context.background) if ideal else None,
    )
