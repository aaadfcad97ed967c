"""Races between covey and its rivals, on the tasks of `bench.tasks`."""
