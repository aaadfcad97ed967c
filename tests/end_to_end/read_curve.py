"""Prints a curve that TensorBoard finds in a run's folder: the one named, or the accuracy."""

import json
import sys

from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

tag = sys.argv[2] if sys.argv[2:] else "accuracy"
events = EventAccumulator(sys.argv[1]).Reload().Scalars(tag)
print(json.dumps([[event.step, event.value] for event in events]))
