"""What covey and its rivals train: a module for each task, with the class `Definition`."""
