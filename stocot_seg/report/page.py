"""The review page: one HTML file that opens from disk and loads nothing else."""

import base64
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, TypedDict

from jinja2 import Environment, PackageLoader

MAX_PAGE_BYTES = 40_000_000
"""For the views of all cases together."""
_IDENTIFIER = re.compile(r"patient|subject|name|date|birth|dob|mrn|accession|study|uid|(^|_)id($|_)")
_DATE = re.compile(r"(19|20)\d\d[-/.]?\d\d[-/.]?\d\d|\d\d?[-/.]\d\d?[-/.]\d\d")
_MIN_CASES_PER_VALUE, _MAX_VALUES_PER_COLUMN = 4, 30
_MAX_FINDINGS = 20


class AuditSummary(TypedDict):
    """The head of `audit.json`. `audit` is a random id, and `of` is 'masks' or 'labels'."""

    format: int
    audit: str
    of: str
    cases: int
    flagged: int
    estimated_noise_rate: float
    kinds: dict[str, int]


@dataclass(frozen=True)
class FindingSummary:
    """One fault: its `kind`, the `structure` or class that has it, and a `detail` such as its size."""

    kind: str
    structure: str
    detail: str


@dataclass(frozen=True)
class CaseSummary:
    """One audited case.

    Attributes:
        id: The case id.
        suspicion: From 0 to 1; higher is more suspect.
        flagged: Whether its labels are more likely wrong than right.
        changed: Whether a correction is proposed.
        description: Its fault in a few words.
        findings: The largest first.
    """

    id: str
    suspicion: float
    flagged: bool
    changed: bool
    description: str
    findings: list[FindingSummary]


def write_page(
    path: Path,
    summary: AuditSummary,
    cases: Sequence[tuple[CaseSummary, Mapping[str, Any]]],
    rates: Sequence[Mapping[str, Any]],
    labels: object,
    curves: Path | None,
) -> None:
    """Write the review page.

    Args:
        path: The HTML file.
        summary: Its `of` names the template.
        cases: The cases to show, each with its encoded view.
        rates: The rows of `rates.csv`. Those of columns that could identify a patient are left out.
        labels: The structures or the classes, for the template.
        curves: An image of the training curves, if there is one.
    """
    max_values = min(_MAX_VALUES_PER_COLUMN, summary["cases"] / _MIN_CASES_PER_VALUE)
    private = {column for column, count in Counter(rate["column"] for rate in rates).items() if count > max_values}
    private |= {rate["column"] for rate in rates if _IDENTIFIER.search(rate["column"]) or _DATE.search(rate["value"])}
    environment = Environment(loader=PackageLoader("stocot_seg.report"), autoescape=True)
    environment.get_template(f"{summary['of']}.html").stream(
        summary=summary,
        rates=[rate for rate in rates if rate["column"] not in private],
        curves=base64.b64encode(curves.read_bytes()).decode() if curves and curves.exists() else None,
        labels=labels,
        cases=[
            entry | {"findings": entry["findings"][:_MAX_FINDINGS]} for entry in (asdict(case) for case, _ in cases)
        ],
        views=[view for _, view in cases],
    ).dump(str(path), encoding="utf-8")
