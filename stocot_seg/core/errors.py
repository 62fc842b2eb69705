"""The exception for invalid input, as opposed to a bug, and functions that raise or collect it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path


class InputError(ValueError):
    """One or more problems with the user's files or settings.

    Args:
        *problems: A message per problem, each with its cause and its remedy.

    Attributes:
        problems: Those messages.

    Example:
        >>> print(InputError("a.nii: there is no such file.", "b.nii: there is no such file."))
        2 problems:
        - a.nii: there is no such file.
        - b.nii: there is no such file.
    """

    def __init__(self, *problems: str) -> None:
        self.problems = problems
        super().__init__(problems[0] if len(problems) == 1 else "\n- ".join([f"{len(problems)} problems:", *problems]))


@contextmanager
def wrap_read_errors(path: Path, format_name: str) -> Iterator[None]:
    """Convert any exception that a parser raises to an `InputError` that names the file.

    Args:
        path: The file that the block reads.
        format_name: The expected format, which completes "cannot be read as ...".

    Raises:
        InputError: If the block raises any `Exception` but `MemoryError`.
    """
    try:
        yield
    except InputError, MemoryError:
        raise
    except Exception as error:  # parsers raise anything from EOFError to KeyError on damaged files
        cause = " ".join(str(error).split())[-240:] or type(error).__name__  # ITK starts with its source file
        raise InputError(f"{path}: cannot be read as {format_name} ({cause}). Save or export it again.") from error


@contextmanager
def collect_problems(problems: list[str], prefix: str = "") -> Iterator[None]:
    """Suppress an `InputError` and record its problems, so that all can be reported at once.

    Args:
        problems: The list to which the messages are appended.
        prefix: Text to prepend to each message, such as a case id.
    """
    try:
        yield
    except InputError as error:
        problems.extend(prefix + problem for problem in error.problems)


@contextmanager
def require_extra(extra: str) -> Iterator[None]:
    """Convert an `ImportError` to an `InputError` with the command that installs the optional dependencies `extra`."""
    try:
        yield
    except ImportError as error:
        raise InputError(f"{error}. In a clone of stocot-seg, run: pip install '.[{extra}]'") from error


def suggest_alternative(value: str, choices: Iterable[str]) -> str:
    """Return a sentence that suggests the choice most similar to `value`, or lists all if none is similar.

    Example:
        >>> suggest_alternative("trian", ["train", "test"])
        "Did you mean 'train'?"
    """
    matches = get_close_matches(value.lower(), choices := list(choices), n=1)
    return f"Did you mean '{matches[0]}'?" if matches else f"Choose from: {', '.join(choices)}."


def check_choice[Value](value: Value, choices: Iterable[str], name: str) -> Value:
    """Return `value` if it is one of `choices`.

    Args:
        value: The user's value.
        choices: The valid values. Empty ones are accepted, but never suggested.
        name: What the value is, such as "format", for the error message.

    Raises:
        InputError: If `value` is not among `choices`.
    """
    if value not in (choices := list(choices)):
        raise InputError(f"There is no {name} '{value}'. {suggest_alternative(str(value), filter(None, choices))}")
    return value
