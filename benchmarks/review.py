"""How far a review's figures follow the labels: python -m benchmarks.review STUDY RUN"""

import sys

import numpy as np
from scipy.stats import spearmanr

import heads
from featbank.timeline import Segment
from heads.reviewing.departures import departures
from heads.use.context import Context
from heads.use.stretches import stretches_of


def main(study: str, name: str) -> None:
    run = heads.load(name, study)
    context, samples, videos = Context.of_run(run, study), [], []
    for video in run.held_out:
        predictions = run.predictions(video)
        timeline = predictions.timeline
        labels = list(map(Segment.from_json, run.record["labels"][video]))
        found = stretches_of(predictions, timeline.duration_s, context.brief_s)
        rows = zip(*map(timeline.labels, (labels, found.gestures, found.uncertain)), strict=True)
        own = [(truth == shown, doubt is not None) for truth, shown, doubt in rows if truth]
        counts = [
            len(departures(segments, context.ideal, context.background))
            for segments in (labels, found.gestures)
        ]
        videos.append([predictions.uncertainty, 1 - np.mean(own, 0)[0], *counts])
        samples += own
    right, marked = np.transpose(samples)
    uncertainty, error, by_labels, by_model = np.transpose(videos)
    print(f"Labelled time marked uncertain: {marked.mean():.0%}")
    print(f"Accuracy there: {right[marked].mean():.0%}; elsewhere: {right[~marked].mean():.0%}")
    print(f"Uncertainty against error, Spearman: {spearmanr(uncertainty, error)[0]:.2f}")
    print(f"Departures a video: {by_labels.mean():.1f} by labels, {by_model.mean():.1f} by model")
    print(f"Departures by labels against model, Spearman: {spearmanr(by_labels, by_model)[0]:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
