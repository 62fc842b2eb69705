"""The `stocot` program."""

import gc
import itertools
import sys
import warnings
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import stocot_seg
from stocot_seg import cli
from stocot_seg.cli import options
from stocot_seg.cli.options import Align, Config, Data, Device, Format, Ignore, Out, Segments, Split, build_settings
from stocot_seg.core.errors import InputError

app = typer.Typer(
    help="Train on masks or class labels of which some are wrong; find them, correct them, and score the result.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def main() -> None:
    """Run the program, and report invalid input without a traceback."""
    gc.set_threshold(*gc.get_threshold()[:2], 1000)  # each full collection traverses all that torch and MONAI define
    warnings.filterwarnings("ignore", "`torch.jit.script`")  # importing MONAI calls it
    try:
        app(prog_name="stocot")
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")


@app.callback(invoke_without_command=True)
def _show_version(version: Annotated[bool, Option("--version", help="Show the version.")] = False) -> None:
    if version:
        from importlib import metadata

        typer.echo(metadata.version("stocot-seg"))
        raise typer.Exit


@app.command()
def demo(
    out: Annotated[Path | None, Option(help="A new or empty output directory.  [default: stocot-demo]")] = None,
    steps: Annotated[int, Option(help="Training steps of each of the two runs.")] = 1200,
) -> None:
    """Run the whole workflow on generated phantoms, in a few minutes."""
    candidates = (Path("stocot-demo" + (f"-{number}" if number > 1 else "")) for number in itertools.count(1))
    out = out or next(path for path in candidates if not path.exists())
    with cli.display.track_training() as callback:
        result = stocot_seg.demo(out, steps=steps, callbacks=[callback])
    cli.display.show_demo(result, out)


@app.command()
def check(
    data: Data, config: Config = None, ignore_label: Ignore = None, segments: Segments = None, align: Align = None
) -> None:
    """List every problem of a data set, what was found, and the plan."""
    with cli.display.track_cases("Reading"):
        result = stocot_seg.check(data, config=build_settings(config, ignore_label, segments, align))
    cli.display.show_check(result)
    raise typer.Exit(1 if result.problems else 0)


@app.command()
def convert(
    data: Data,
    out: Out,
    config: Config = None,
    ignore_label: Ignore = None,
    segments: Segments = None,
    align: Align = None,
) -> None:
    """Write a data set as NIfTI files with a manifest."""
    settings = build_settings(config, ignore_label, segments, align)
    with cli.display.track_cases("Converting") as progress:
        manifest = stocot_seg.convert(data, out, config=settings, progress=progress)
    typer.echo(f"Wrote {manifest}.")


_KIND_HELP = "papillary, dilation, erosion, markov, shift, warp, missing, extra, swap, skip or mix"


@app.command()
def noise(
    data: Data,
    out: Out,
    kind: Annotated[str, Option(help=f"{_KIND_HELP}; for classes uniform, bias or cell.")],
    rate: Annotated[float, Option(help="The fraction of labels that get a fault, from 0 to 1.")],
    seed: options.Seed = None,
    config: Config = None,
    ignore_label: Ignore = None,
    segments: Segments = None,
    align: Align = None,
) -> None:
    """Plant faults in a copy of the labels, with an answer key."""
    settings = build_settings(config, ignore_label, segments, align)
    manifest = stocot_seg.noise(data, out, kind=kind, rate=rate, seed=seed, config=settings)
    typer.echo(f"Wrote {manifest}, and the key in {manifest.with_name('answers.csv')}.")


@app.command()
def train(
    data: Data,
    out: Out,
    method: Annotated[
        str | None,
        Option(help="stocot (default), stocot-paper or plain; for classes also co-correcting and baselines."),
    ] = None,
    minutes: options.Minutes = None,
    steps: options.Steps = None,
    seed: options.Seed = None,
    folds: Annotated[int | None, Option(help="Train on this many folds of patients, to audit out of fold.")] = None,
    validation: Annotated[float | None, Option(help="Hold out this fraction of the patients.")] = None,
    resume: Annotated[bool, Option("--resume", help="Continue an unfinished run in --out.")] = False,
    noise_rate: Annotated[float | None, Option(help="The fraction of wrong class labels, if you know it.")] = None,
    tensorboard: Annotated[bool, Option("--tensorboard", help="Also write the log for TensorBoard.")] = False,
    device: Device = None,
    config: Config = None,
    ignore_label: Ignore = None,
    segments: Segments = None,
    align: Align = None,
) -> None:
    """Train a pair of networks. What is not given is planned from the data."""
    overrides = {"method": method, "seed": seed, "folds": folds, "device": device, "noise_rate": noise_rate}
    settings = build_settings(config, ignore_label, segments, align, validation_share=validation, **overrides)
    arguments: dict[str, Any] = {"minutes": minutes, "steps": steps, "resume": resume, "tensorboard": tensorboard}
    with cli.display.track_training() as callback:
        stocot_seg.train(data, out, config=settings, callbacks=[callback], **arguments)
    typer.echo(f"Wrote the run to {out}.")


@app.command()
def predict(
    run: options.RunDirectory,
    data: Annotated[Path, Argument(metavar="INPUT", help="An image, a directory or a manifest.")],
    out: Out,
    split: Split = None,
    format: Format = "same",
    probabilities: Annotated[bool, Option("--probabilities", help="Also write them, as <id>.npz.")] = False,
    device: Device = None,
) -> None:
    """Segment scans, each on its own grid; or classify."""
    arguments: dict[str, Any] = {"format": format, "probabilities": probabilities, "device": device or "auto"}
    with cli.display.track_cases("Predicting") as progress:
        paths = stocot_seg.predict(run, data, out, split=split, progress=progress, **arguments)
    typer.echo(f"Wrote {len(paths)} predictions to {out}.")


@app.command()
def evaluate(
    predictions: Annotated[
        Path, Argument(metavar="PREDICTIONS", help="Masks named by case id, or a table of classes.")
    ],
    reference: Annotated[Path, Argument(metavar="REFERENCE", help="A manifest, a known layout, or masks.")],
    out: Annotated[Path | None, Option(help="A new or empty directory for the tables.")] = None,
    split: Split = None,
    hd95: Annotated[str, Option(help="larger (of both directions, as MONAI) or pooled (as MedPy).")] = "larger",
    tolerance: Annotated[float, Option(help="Tolerance of the surface Dice, in mm.")] = 2.0,
    medpy: Annotated[bool, Option("--medpy", help="Let MedPy compute the distances.")] = False,
    config: Config = None,
    ignore_label: Ignore = None,
    segments: Segments = None,
    align: Align = None,
) -> None:
    """Score masks (Dice, Hausdorff, ASSD and more) or classes (accuracy, AUC)."""
    settings = build_settings(config, ignore_label, segments, align)
    arguments: dict[str, Any] = {"split": split, "hd95": hd95, "tolerance_mm": tolerance, "medpy": medpy}
    with cli.display.track_cases("Scoring") as progress:
        scores = stocot_seg.evaluate(predictions, reference, out, config=settings, progress=progress, **arguments)
    cli.display.show_scores(scores)


@app.command()
def audit(
    source: Annotated[Path, Argument(metavar="RUN", help="A run; or DATA, with --probabilities.")],
    out: Out,
    probabilities: Annotated[Path | None, Option(help="Another model's: a directory of arrays, or a table.")] = None,
    format: Format = "same",
    device: Device = None,
    config: Config = None,
    ignore_label: Ignore = None,
    segments: Segments = None,
    align: Align = None,
) -> None:
    """Find the wrong training labels, and correct them."""
    settings = build_settings(config, ignore_label, segments, align)
    arguments: dict[str, Any] = {"format": format, "probabilities": probabilities, "device": device or "auto"}
    with cli.display.track_cases("Auditing") as progress:
        result = stocot_seg.audit(source, out, config=settings, progress=progress, **arguments)
    cli.display.show_audit(result, out)


@app.command()
def apply(
    audit: Annotated[Path, Argument(metavar="AUDIT", help="The directory that 'audit' wrote.")],
    decisions: Annotated[Path, Argument(metavar="DECISIONS", help="The file saved from its report.html.")],
    out: Out,
) -> None:
    """Write a new data set with the corrections that you accepted."""
    typer.echo(f"Wrote {stocot_seg.apply(audit, decisions, out)}, and {out / 'changes.csv'}.")


@app.command()
def compare(
    data: Data,
    out: Annotated[Path, Option(help="A new directory, or that of a comparison to continue.")],
    test: Annotated[Path | None, Option(help="Cases with correct labels.  [default: DATA's test split]")] = None,
    methods: Annotated[str, Option(help="Comma-separated. The others are tested against the first.")] = "plain,stocot",
    noise: Annotated[str, Option(help="Comma-separated: none, KIND:RATE, or a manifest of other labels.")] = "none",
    seeds: Annotated[str, Option(help="Comma-separated random seeds.")] = "0,1,2",
    sweep: Annotated[list[str] | None, Option(help="A setting's values, as selection.alpha=8,32; repeatable.")] = None,
    minutes: options.Minutes = None,
    steps: options.Steps = None,
    device: Device = None,
    config: Config = None,
    ignore_label: Ignore = None,
    segments: Segments = None,
    align: Align = None,
) -> None:
    """Run methods x noise x seeds, or a sweep, for tables and figures."""
    swept = (item.partition("=") for item in sweep or ())
    with cli.display.track_training() as callback:
        comparison = stocot_seg.compare(
            data,
            out,
            test=test,
            methods=options.split_items(methods),
            noise=options.split_items(noise),
            seeds=options.parse_values(seeds),
            sweep={key.strip(): options.parse_values(values) for key, _, values in swept},
            minutes=minutes,
            steps=steps,
            config=build_settings(config, ignore_label, segments, align, device=device),
            callbacks=[callback],
        )
    typer.echo(f"{comparison.markdown}\nWrote the tables and figures to {out}.")


@app.command()
def export(run: options.RunDirectory, out: Out) -> None:
    """Write a model as ONNX, with a description of its preprocessing."""
    typer.echo(f"Wrote {stocot_seg.export(run, out)}, and {out / 'model.json'}.")
