"""The figures of a comparison."""

from pathlib import Path

from stocot_seg.experiments.trials import TABLE_METRICS, TrialGroups
from stocot_seg.io.output import write_atomically
from stocot_seg.io.tables import Row
from stocot_seg.report.charts import draw_heat_maps, draw_lines
from stocot_seg.tasks.protocol import Task

_MAX_PANELS = 6


def draw_figures(task: Task, out: Path, groups: TrialGroups, table: list[Row]) -> None:
    """Write every figure that applies to `out`. `table` has a row per group."""
    last = list(groups.values())[-1][0]
    if len(last.swept) in (1, 2):
        with write_atomically(out / "sweep.png") as path:
            _draw_sweep(path, table, list(last.swept))
    rates: dict[str, list[tuple[float, float]]] = {}
    for (_, name), row in zip(groups, table, strict=True):
        for key, title in (("rejected", "rejected"), ("estimated_noise_rate", "audit's estimate")):
            if row[key]:
                rates.setdefault(f"{name}: {title}", []).append((row["true_noise_rate"], row[key]))
    with write_atomically(out / "rejection.png") as path:
        lines = {name: sorted(points) for name, points in rates.items()}
        draw_lines(path, lines, "true noise rate", "fraction of labels", diagonal=True)
    curves = {f"{name}, noise {noise}": trials[0].result.label_accuracy for (noise, name), trials in groups.items()}
    if curves := {name: points for name, points in curves.items() if points}:
        with write_atomically(out / "label-accuracy.png") as path:
            draw_lines(path, curves, "fraction of the budget", "label accuracy")
    shown = [trials[0] for (noise, _), trials in groups.items() if noise == last.noise_name][:_MAX_PANELS]
    test, _ = next(iter(groups.values()))[0].open_test_set()
    task.draw_comparison({trial.name: trial.directory for trial in shown}, test, out, last.settings.device)


def _draw_sweep(path: Path, table: list[Row], keys: list[str]) -> None:
    metric = next(name for name in TABLE_METRICS if name in table[0])
    series: dict[str, list[Row]] = {}
    for row in table:
        series.setdefault(f"{row['method']}, noise {row['noise']}", []).append(row)
    if len(keys) == 1:
        lines = {name: [(row[keys[0]], row[metric]) for row in rows] for name, rows in series.items()}
        draw_lines(path, lines, keys[0], metric)
    else:
        maps = {name: {(row[keys[0]], row[keys[1]]): row[metric] for row in rows} for name, rows in series.items()}
        draw_heat_maps(path, maps, keys, metric)
