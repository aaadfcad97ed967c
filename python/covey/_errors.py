"""What covey raises and warns of."""

import warnings


class Error(Exception):
    """The base of covey's errors."""


class InputError(Error, ValueError):
    """Something that covey was given is wrong, or the job has refused it."""


class JobError(Error, RuntimeError):
    """The job has failed, or cannot be reached."""


class CoveyWarning(UserWarning):
    """Training goes on, but perhaps not as the script's author expects."""


def warn(text: str) -> None:
    warnings.warn(text, CoveyWarning, stacklevel=2)


for _type in (Error, InputError, JobError, CoveyWarning):
    _type.__module__ = "covey"
