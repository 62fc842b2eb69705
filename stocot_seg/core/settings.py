"""The settings of a run, and the YAML file that stores them."""

from collections.abc import Iterator, Mapping
from importlib import resources
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic.types import NonNegativeFloat, PositiveFloat, PositiveInt

from stocot_seg.core.errors import InputError, suggest_alternative, wrap_read_errors

Fraction = Annotated[float, Field(ge=0, le=1)]
Normalisation = Literal["z-score", "colour", "8-bit"] | tuple[float, float]
"""How a channel's intensities are scaled. `z-score`: by each scan's mean and standard deviation. `colour`: the same,
with one standard deviation for all colours. `8-bit`: as ImageNet networks expect 8-bit images. Or a (low, high)
window."""
UNetName = Literal["subpixel", "dynunet", "basic"]
ClassifierName = Literal[
    "small", "cnn4", "cnn6", "cnn9", "resnet1d", "resnet18", "resnet34", "resnet50", "densenet121", "densenet169"
]
type PathArgument = str | PathLike[str]
"""A path, as the public functions accept it."""
type Config = Path | str | Mapping[str, Any] | Settings | None
"""A YAML file, the name of one of the papers' configs, or the settings themselves."""


class Section(BaseModel):
    """An immutable group of settings that rejects unknown keys and non-finite numbers."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class ReadOptions(Section):
    """How to read the data where the files are ambiguous."""

    ignore_label: int | None = None
    """Voxels of this value are excluded from losses, audits and scores."""
    segments: tuple[str, ...] = ()
    """The names of the segments to use; all if empty. Where they overlap, the later one takes precedence."""
    align: Literal["exact", "resample", "voxel-order"] = "exact"
    """What to do with a mask on another lattice than its image: reject it, resample it, or ignore its header."""
    fourth_axis: Literal["auto", "channels", "time"] = "auto"
    """The meaning of an image's fourth axis. `auto` infers it from the files."""
    sunnybrook: Literal["official", "papillary"] = "official"
    """The Sunnybrook cases to use: the challenge's split, or the slices with papillary contours, split by patient."""


class Budget(Section):
    """How long to train. Schedules are fractions of it. It is falsy if no limit is set, and is then planned."""

    steps: PositiveInt | None = None
    """Training steps, per fold."""
    minutes: PositiveFloat | None = None
    """Training time for all folds together, without the time to read the data."""
    epochs: PositiveFloat | None = None
    """Passes over the training set."""

    @model_validator(mode="after")
    def _check_single_limit(self) -> Self:
        if sum(limit is not None for _, limit in self) > 1:
            raise ValueError("give only one of steps, minutes and epochs")
        return self

    def __bool__(self) -> bool:
        return any(limit for _, limit in self)


class Plan(Section):
    """Preprocessing, batches and the network. Fields that are not set are chosen from the data and the device.

    Axes are (slice, down, right); 2D has no slice axis.
    """

    dimensions: Literal[1, 2, 3] = 2
    """The number of axes of a network input, channels aside: 1 for signals."""
    spacing: tuple[PositiveFloat, ...] = ()
    """The voxel size to which scans are resampled, per axis, in `unit`."""
    unit: Literal["mm", "pixel"] = "mm"
    """The unit of `spacing`: `pixel` if any image has no geometry."""
    normalisation: tuple[Normalisation, ...] = ()
    """The intensity scaling of each channel."""
    patch: tuple[PositiveInt, ...] = ()
    """The size of a network input per axis, in voxels or signal samples."""
    batch: PositiveInt = 8
    """The number of inputs per training step."""
    foreground_share: Fraction = 2 / 3
    """The fraction of patches that are sampled on a labelled structure."""
    network: UNetName | ClassifierName = "subpixel"
    """The architecture: a U-Net for masks, a classifier for class labels."""
    widths: tuple[PositiveInt, ...] = ()
    """The number of feature channels at each level of the network, from the finest."""
    rate_hz: PositiveFloat | None = None
    """The sampling rate to which signals are resampled."""
    weights: str | None = None
    """A classifier's initial ImageNet weights: a name on the Hugging Face hub, a directory or a file."""

    def get_explicit_values(self) -> dict[str, Any]:
        """Return the fields that the user has set to a non-empty value, by name."""
        return {name: value for name, value in self if name in self.model_fields_set and value not in ((), None)}

    def find_normalisation_problems(self, channel_count: int) -> list[str]:
        """Return a message for each way in which `normalisation` is invalid for `channel_count` channels."""
        problems = []
        if (count := len(self.normalisation)) != channel_count:
            problems.append(f"'plan.normalisation' has {count} entries for {channel_count} channels. Give one each.")
        if any(isinstance(rule, tuple) and rule[0] >= rule[1] for rule in self.normalisation):
            problems.append("A window in 'plan.normalisation' must be [low, high], with low below high.")
        return problems

    @property
    def stride(self) -> int:
        """The U-Net's total downsampling factor, of which its input sizes must be multiples."""
        return int(2 ** (len(self.widths) - (self.network != "subpixel")))


class Augmentation(Section):
    """Random transforms of the training inputs."""

    affine_share: Fraction = 0.8
    """The fraction of inputs that get a random affine transform."""
    rotation_degrees: NonNegativeFloat = 30
    """The maximum rotation, in either direction."""
    zoom: NonNegativeFloat = 0.25
    """The maximum absolute natural logarithm of the scale factor."""
    intensity: NonNegativeFloat = 0.3
    """The strength of intensity jitter: the maximum absolute log gain, and offset in normalised intensity."""
    flips: bool | Literal["left-right"] = False
    """Whether to mirror along every axis, or along one. Off by default for masks, as it swaps left and right."""
    quarter_turns: bool = False
    """Whether to rotate by multiples of 90 degrees."""


class Optimiser(Section):
    """The optimiser, its schedule and the loss."""

    kind: Literal["adamw", "sgd"] = "adamw"
    """AdamW, or SGD with a momentum of 0.9."""
    learning_rate: PositiveFloat = 4e-3
    """The peak learning rate of the schedule."""
    weight_decay: NonNegativeFloat = 0.05
    """The optimiser's weight decay coefficient."""
    schedule: Literal["trapezoid", "constant", "one-cycle"] = "trapezoid"
    """The learning rate over the budget. `trapezoid` rises over the first 3% and falls over the last 70%."""
    dice_weight: NonNegativeFloat = 1
    """The weight of the Dice loss that is added to cross-entropy. `stocot-paper` has no Dice loss."""
    averaging: bool = True
    """Whether to predict with a running average of the weights. `stocot-paper` does not."""


class Selection(Section):
    """Stochastic co-teaching's thresholds, and when any method starts to select labels."""

    alpha: PositiveFloat = 32
    """The first shape parameter of the Beta distribution of the thresholds. Higher values reject more labels."""
    beta: PositiveFloat = 2
    """The second shape parameter of that distribution. Higher values reject fewer labels."""
    delay: Fraction = 0.1
    """The fraction of the budget before selection starts."""
    ramp: Fraction = 0.1
    """The fraction of the budget, after `delay`, over which selection rises to full strength."""
    tile: PositiveInt = 16
    """The side, in voxels, of the tile of random thresholds that is repeated over a patch."""
    by_class: bool = True
    """Whether co-teaching selects its fraction of small losses within each given class. The papers do not."""


class ScoringPasses(Section):
    """How `stocot` audits its training set during training."""

    at: tuple[Fraction, ...] = (0.08, 0.15, 0.25, 0.35, 0.5, 0.65, 0.8)
    """When the scoring passes are due, as fractions of the budget."""
    caution: NonNegativeFloat = 4
    """Subtracted from the log-odds of a fault at the start of the run. It falls linearly to 0 at the last pass."""
    select: bool = True
    """Whether each network selects, by stochastic thresholds, the given labels from which the other learns."""
    correct: bool = True
    """Whether the scoring passes correct the masks that they flag."""


class LabelCorrection(Section):
    """The label table of Co-Correcting and PENCIL."""

    stages: tuple[Fraction, Fraction] = (0.4, 0.75)
    """The ends of the warm-up and of the correction, as fractions of the budget."""
    alpha: NonNegativeFloat | None = None
    """The margin by which another class must exceed the given one to replace it; by default from the noise rate."""
    beta: NonNegativeFloat = 0.1
    """The weight of the entropy of the predictions in the loss."""
    step: Annotated[float, Field(gt=0, le=1.8)] = 1
    """The step size of the label logits. Larger steps make labels oscillate."""
    first_logit: PositiveFloat | None = None
    """The initial logit of a given label; by default that of odds of ten to one."""
    networks: Literal[1, 2] = 2
    """The maximum number of networks to train."""
    curriculum: bool = True
    """Whether labels are corrected in order from easy cases to hard ones."""

    @model_validator(mode="after")
    def _check_stage_order(self) -> Self:
        if not 0 < self.stages[0] < self.stages[1] < 1:
            raise ValueError("expected 0 < stages[0] < stages[1] < 1")
        return self


class Noise(Section):
    """Synthetic faults to add to a copy of the training labels before training, for experiments."""

    kind: str
    """The kind of fault, as the `noise` command names it."""
    rate: Fraction
    """The fraction of cases that get a fault."""


class Settings(Section):
    """All settings of a run, as stored in its settings.yaml."""

    format: Literal[1] = 1
    """The version of the file format."""
    method: str = "stocot"
    """The name of the training method."""
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    """The random seed."""
    budget: Budget = Budget()
    """How long to train."""
    device: str = "auto"
    """The torch device. `auto` prefers CUDA, then MPS, then the CPU."""
    precision: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    """The data type of the forward pass. `auto` chooses by the device. Weights and losses are always float32."""
    validation_share: Annotated[float, Field(ge=0, lt=1)] = 0
    """The fraction of patients to hold out for validation."""
    folds: PositiveInt = 1
    """The number of cross-validation folds. 1 trains a single model on all training cases."""
    data: ReadOptions = ReadOptions()
    """How to read the data."""
    noise: Noise | None = None
    """Synthetic faults to add to the training labels."""
    noise_rate: Annotated[float, Field(ge=0, lt=1)] | None = None
    """The fraction of wrong class labels, for the methods that would otherwise estimate it."""
    plan: Plan = Plan()
    """Preprocessing, batches and the network."""
    augmentation: Augmentation = Augmentation()
    """Random transforms of the training inputs."""
    optimiser: Optimiser = Optimiser()
    """The optimiser, its schedule and the loss."""
    selection: Selection = Selection()
    """The selection of labels."""
    review: ScoringPasses = ScoringPasses()
    """The scoring passes of `stocot`."""
    correcting: LabelCorrection = LabelCorrection()
    """The label table of Co-Correcting and PENCIL."""


def load_settings(config: Config = None, **overrides: Any) -> Settings:
    """Load and validate settings.

    Args:
        config: The source of the settings; None for the defaults.
        **overrides: Top-level values that replace those of `config`, unless they are None. A mapping for `data` is
            merged into that section.

    Raises:
        InputError: If the file cannot be read, or with a problem for each unknown key and invalid value.

    Example:
        >>> load_settings({"seed": 1, "folds": 5}, seed=2, folds=None).model_dump(exclude_unset=True)
        {'seed': 2, 'folds': 5, 'data': {}}
    """
    source = str(config) if isinstance(config, str | Path) else "Settings"
    if isinstance(config, Settings):
        config = config.model_dump(exclude_unset=True)
    elif isinstance(config, str | Path):
        with wrap_read_errors(Path(config), "YAML"):
            config = yaml.safe_load(_read_config_file(Path(config)))
    if not isinstance(config, Mapping | None):
        raise InputError(f"{source}: must hold lines of 'key: value'. A run's settings.yaml is an example.")
    data_overrides = _drop_none_values(overrides.pop("data", None))
    content = _drop_none_values(config) | _drop_none_values(overrides)
    if isinstance(data := content.get("data", {}), Mapping):
        content["data"] = {**data, **data_overrides}
    try:
        return Settings.model_validate(content)
    except ValidationError as error:
        raise InputError(*(f"{source}: {_explain_error(details)}" for details in error.errors())) from None


def create_budget(steps: int | None, minutes: float | None) -> dict[str, float | None] | None:
    """Return an override of the `budget` for `load_settings`; None if neither limit is given."""
    return None if steps is None and minutes is None else {"steps": steps, "minutes": minutes}


def override_settings(settings: Settings, values: Mapping[str, Any]) -> Settings:
    """Return a validated copy of `settings` with some values replaced.

    Args:
        settings: The settings to copy.
        values: New values by key, such as "selection.alpha". A mapping under a section's name is merged into that
            section, except that `budget` is replaced, as it holds one limit only.

    Raises:
        InputError: If a key is unknown or a value is invalid.

    Example:
        >>> override_settings(Settings(), {"selection.alpha": 8}).selection.alpha
        8.0
    """
    content = settings.model_dump(exclude_unset=True)
    for name, value in values.items():
        section, _, key = name.partition(".")
        update = {key: value} if key else value
        is_merged = isinstance(update, Mapping) and section != "budget"
        content[section] = (content.get(section) or {}) | dict(update) if is_merged else update
    return load_settings(content)


def format_settings(settings: Settings) -> str:
    """Return all settings, defaults included, as YAML."""
    content = settings.model_dump(mode="json")
    return yaml.safe_dump(content, sort_keys=False, default_flow_style=None, allow_unicode=True)


def _drop_none_values(values: Mapping[str, Any] | None) -> dict[str, Any]:
    return {key: value for key, value in (values or {}).items() if value is not None}


def _read_config_file(path: Path) -> bytes:
    """Read `path`, or else the paper's config of that name, which is installed with the package."""
    if path.exists():
        return path.read_bytes()
    files = resources.files("stocot_seg.configs").iterdir()
    configs = {file.name.removesuffix(".yaml"): file for file in files if file.name.endswith(".yaml")}
    if (name := path.as_posix().removeprefix("configs/").removesuffix(".yaml")) not in configs:
        raise InputError(f"{path}: there is no such file. The papers' configs are: {', '.join(sorted(configs))}.")
    return configs[name].read_bytes()


def _explain_error(error: Mapping[str, Any]) -> str:
    """Describe one of pydantic's errors. For an unknown key, suggest that key in another section, or a similar one."""
    key = ".".join(map(str, error["loc"]))
    if error["type"] != "extra_forbidden":
        return f"'{key}' cannot be {error['input']!r}: {error['msg'].removeprefix('Value error, ')}."
    valid_keys = list(_iterate_keys(Settings))
    matches = [valid_key for valid_key in valid_keys if valid_key.rpartition(".")[2] == str(error["loc"][-1]).lower()]
    suggestion = f"Did you mean '{matches[0]}'?" if matches else suggest_alternative(key, valid_keys)
    return f"there is no setting '{key}'. {suggestion}"


def _iterate_keys(section: type[BaseModel]) -> Iterator[str]:
    """Yield the field names of a section, then the dotted keys of its subsections."""
    yield from section.model_fields
    for name, field in section.model_fields.items():
        for field_type in (field.annotation, *get_args(field.annotation)):
            if isinstance(field_type, type) and issubclass(field_type, BaseModel):
                yield from (f"{name}.{key}" for key in _iterate_keys(field_type))
