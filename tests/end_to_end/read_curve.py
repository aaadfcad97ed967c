"""Prints the accuracy curve that TensorBoard finds in a run's folder."""

import json
import sys

from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

events = EventAccumulator(sys.argv[1]).Reload().Scalars("accuracy")
print(json.dumps([[event.step, event.value] for event in events]))
