"""The terms of every comparison. This module needs no PyTorch."""

WORKERS = 4
# Settings are chosen with this seed, on the validation set. Any other is scored on the test set.
TUNING_SEED = 0
TEST_SEEDS = (1, 2, 3)
TARGET_MARGIN = 0.05

# What the sweeps leave fixed. These are FedAdam's, from its paper.
ADAM_BETA_2, ADAM_TAU = 0.99, 0.001
# The share of its own model that a worker keeps when DiLoCo's result comes late.
MERGED_SHARE = 0.5
# PyTorch's PowerSGD cannot begin sooner.
PLAIN_STEPS = 2


def shortfall(metric: str, score: float, reference: float) -> float:
    """Positive where the score is the worse of the two."""
    return score - reference if metric == "loss" else reference - score


def target_for(metric: str, synchronous: float) -> float:
    """5% worse than the score with which synchronous training ends, for the same seed."""
    return synchronous * (1 + TARGET_MARGIN if metric == "loss" else 1 - TARGET_MARGIN)
