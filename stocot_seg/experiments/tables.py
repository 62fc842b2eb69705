"""The tables and the significance tests of a comparison."""

from stocot_seg.experiments.trials import TABLE_METRICS, Trial, TrialGroups
from stocot_seg.io.tables import Row, format_markdown_table
from stocot_seg.metrics.comparisons import estimate_mean_over_seeds, run_signed_rank_test

_LOWER_IS_BETTER = ("hd95", "assd")


def summarise_seeds(trials: list[Trial]) -> Row:
    """Return the means over the seeds' `trials`, with intervals over them; with one seed, over its test patients."""
    row, runs = trials[0].columns | {"seeds": len(trials)}, [trial.result.metrics for trial in trials]
    for name in runs[0]:
        estimate = estimate_mean_over_seeds([value for run in runs if (value := run[name]) is not None])
        row[name] = estimate.mean
        if name in TABLE_METRICS:
            interval = estimate if len(trials) > 1 else trials[0].result.scores[name]
            row |= {f"{name}_low": interval.low, f"{name}_high": interval.high}
    return row


def run_tests(groups: TrialGroups) -> list[Row]:
    """Test each method against the first under the same noise, and return a row per metric and label."""
    rows, baselines = [], {noise: trials for (noise, _), trials in reversed(groups.items())}
    for (noise, _), trials in groups.items():
        baseline = baselines[noise]
        for key in trials[0].result.by_patient if trials is not baseline else ():
            metric, _, label = key.partition("/")
            scores = [trial.result.by_patient.get(key, {}) for trial in trials]
            reference = [trial.result.by_patient.get(key, {}) for trial in baseline]
            count, p = run_signed_rank_test(scores, reference, higher_is_better=metric not in _LOWER_IS_BETTER)
            result = {"against": baseline[0].name, "metric": metric, "label": label, "patients": count, "p": p}
            rows.append(trials[0].columns | result)
    return rows


def format_markdown(table: list[Row], tests: list[Row], swept: list[str]) -> str:
    """Format the `table` with its intervals, and with the p of each row's first test over all labels."""
    keys = ["noise", "method", *swept]

    def format_row(row: Row) -> Row:
        cells = {key: value for key, value in row.items() if not key.endswith(("_low", "_high"))}
        for name in (name for name in TABLE_METRICS if row.get(f"{name}_low") is not None):
            cells[name] = f"{row[name]:.4g} ({row[f'{name}_low']:.3g} to {row[f'{name}_high']:.3g})"
        matching = (test for test in tests if not test["label"] and all(test[key] == row[key] for key in keys))
        return cells | {"p": next((f"{test['p']:.2g}" for test in matching), None)}

    return format_markdown_table([format_row(row) for row in table]) + (
        "\nMeans over the seeds, with 95% intervals over them; with one seed, over the test patients. p is from a "
        "one-sided\nWilcoxon signed-rank test over the test patients, of Dice or accuracy against the first method.\n"
    )
