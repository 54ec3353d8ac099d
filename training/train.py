"""Trains the neural cluster finder's classifier and regressors, and writes them as ONNX.

The inputs are files of `driftlock export --table nn-windows`, as HDF5. Whole timeframes are held
out for validation, as neighbouring windows of one frame overlap. docs/training.md has the recipe.
"""

from __future__ import annotations

import argparse
import copy
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional

NOISE, LOOPER, SINGLE, OVERLAPPING = range(4)
FIELDS = ("pad_offset", "time_offset", "sigma_pad", "sigma_time", "charge_ratio")
# How much an error in each field counts. Tracking lives on the positions.
FIELD_WEIGHTS = (1.0, 1.0, 0.3, 0.3, 0.05)
# Below these errors the loss is quadratic, and above them linear.
FIELD_SCALES = (0.05, 0.05, 0.05, 0.05, 0.3)
# A particle that is this slow is of little use to tracking, so it does not count as a loss.
SLOW_PT_GEV = 0.15


class BadInput(Exception):
    """Its message names the file and the cause."""


@dataclass
class Windows:
    """Labelled windows. The inputs are binary16, which halves the memory."""

    inputs: Tensor
    kind: Tensor
    pt: Tensor  # Of the faster of the peak's particles.
    truth: Tensor  # By window, field and particle, as a two-cluster regressor gives them.

    def __len__(self) -> int:
        return len(self.kind)

    def __getitem__(self, index: Tensor | slice) -> Windows:
        return Windows(*(column[index] for column in vars(self).values()))


@dataclass
class Timeframe:
    identity: tuple[int, int]
    settings: str
    windows: Windows


Loss = Callable[[Tensor, Windows], Tensor]


def read_timeframe(path: Path, device: str) -> Timeframe:
    try:
        with h5py.File(path, "r") as file:
            if file.attrs["format_version"] not in ("1", b"1"):
                raise BadInput(f"{path}: its format version is not 1")
            table = file["nn_windows"]

            def columns(names: Sequence[str], dtype: type) -> Tensor:
                values = np.stack([table[name][:].astype(dtype) for name in names])
                return torch.from_numpy(values).to(device).T.contiguous()

            width = sum(name.startswith("window_") for name in table)
            fields = [f"{which}_{field}" for field in FIELDS for which in ("first", "second")]
            windows = Windows(
                columns([f"window_{i}" for i in range(width)], np.float16),
                columns(["kind"], np.int64)[:, 0],
                columns(["first_pt", "second_pt"], np.float32).amax(dim=1),
                columns(fields, np.float32).view(-1, len(FIELDS), 2),
            )
            settings = np.asarray(file.attrs["settings"]).astype(str).item()
            return Timeframe((int(table["seed"][0]), int(table["frame"][0])), settings, windows)
    except (OSError, KeyError) as error:
        raise BadInput(f"{path}: expected nn-windows as HDF5 ({error})") from error


def read_all(train: list[Path], validate: list[Path], device: str) -> tuple[Windows, Windows, str]:
    """The training windows, the validation windows, and the settings that they were made with."""
    frames: list[Timeframe] = []
    for path in train + validate:
        frame = read_timeframe(path, device)
        if frames and frame.settings != frames[0].settings:
            raise BadInput(f"{path}: made with {frame.settings}, not {frames[0].settings}")
        seen_in_training = {other.identity for other in frames[: len(train)]}
        if len(frames) >= len(train) and frame.identity in seen_in_training:
            raise BadInput(f"{path}: its seed and frame, {frame.identity}, are trained on too")
        frames.append(frame)

    def joined(some: list[Timeframe]) -> Windows:
        parts = (vars(frame.windows).values() for frame in some)
        return Windows(*(torch.cat(columns) for columns in zip(*parts, strict=True)))

    return joined(frames[: len(train)]), joined(frames[len(train) :]), frames[0].settings


def classes_of(windows: Windows) -> Tensor:
    """The finder's labels: 0 rejects, 1 is one cluster, and 2 is two."""
    return (windows.kind - LOOPER).clamp(min=0)


def classifier_loss(scores: Tensor, windows: Windows) -> Tensor:
    is_slow = (windows.kind >= SINGLE) & (windows.pt < SLOW_PT_GEV)
    losses = functional.cross_entropy(scores, classes_of(windows), reduction="none")
    return losses.where(~is_slow, 0).mean()


def errors_of(estimates: Tensor, truth: Tensor) -> Tensor:
    """The loss of each window, from its values by field and particle."""
    weights = estimates.new_tensor(FIELD_WEIGHTS)[:, None]
    scales = estimates.new_tensor(FIELD_SCALES)[:, None]
    return (weights * torch.hypot(estimates - truth, scales)).sum(dim=(1, 2))


def single_loss(outputs: Tensor, windows: Windows) -> Tensor:
    return errors_of(outputs[:, :, None], windows.truth[:, :, :1]).mean()


def pair_loss(outputs: Tensor, windows: Windows) -> Tensor:
    """Either cluster may be either particle's."""
    estimates = outputs.view(-1, len(FIELDS), 2)
    return torch.minimum(
        errors_of(estimates, windows.truth), errors_of(estimates.flip(2), windows.truth)
    ).mean()


def make_network(widths: Sequence[int]) -> nn.Sequential:
    layers: list[nn.Module] = []
    for inputs, outputs in zip(widths, widths[1:], strict=False):
        layers += [nn.Linear(inputs, outputs), nn.ReLU()]
    return nn.Sequential(*layers[:-1])


@torch.no_grad()
def outputs_of(network: nn.Module, windows: Windows) -> Tensor:
    return torch.cat([network(some.float()) for some in torch.split(windows.inputs, 65536)])


def fit(network: nn.Module, loss: Loss, windows: Windows, steps: int, batch: int) -> None:
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.01, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, 5e-3, total_steps=steps, pct_start=0.1
    )
    for _ in range(steps):
        some = windows[torch.randint(len(windows), (batch,), device=windows.kind.device)]
        optimiser.zero_grad()
        torch.autograd.backward(loss(network(some.inputs.float()), some))
        optimiser.step()
        schedule.step()


@torch.no_grad()
def set_working_point(
    network: nn.Sequential, windows: Windows, rejected: float, pairs: float
) -> None:
    """Shifts the scores, as the finder takes the highest and has no threshold for several."""
    bias = network[-1].get_parameter("bias")
    bias[2] -= np.log(pairs / (1 - pairs))
    scores = outputs_of(network, windows)
    margins = (scores[:, 1:].amax(dim=1) - scores[:, 0]).sort().values
    bias[0] += margins[int(rejected * (len(margins) - 1))]


def report_decisions(labels: Tensor, windows: Windows) -> None:
    print(f"{'':24}{'windows':>10}{'rejected':>10}{'one':>10}{'two':>10}")
    is_slow = windows.pt < SLOW_PT_GEV
    for name, chosen in {
        "noise": windows.kind == NOISE,
        "looper": windows.kind == LOOPER,
        "slow": (windows.kind >= SINGLE) & is_slow,
        "single": (windows.kind == SINGLE) & ~is_slow,
        "overlapping": (windows.kind == OVERLAPPING) & ~is_slow,
    }.items():
        counts = labels[chosen].bincount(minlength=3).tolist()
        shares = "".join(f"{count / max(sum(counts), 1):10.2%}" for count in counts)
        print(f"  {name:22}{sum(counts):10}{shares}")


def onnx_of(network: nn.Sequential, metadata: dict[str, str], dtype: torch.dtype) -> bytes:
    example = torch.zeros(2, network[0].get_parameter("weight").shape[1], dtype=dtype)
    with tempfile.NamedTemporaryFile(suffix=".onnx") as file:
        torch.onnx.export(
            copy.deepcopy(network).to("cpu", dtype),
            (example,),
            file.name,
            input_names=["windows"],
            output_names=["outputs"],
            dynamic_axes={"windows": {0: "peaks"}, "outputs": {0: "peaks"}},
            opset_version=17,
            dynamo=False,
        )
        model = onnx.load(file.name)
    onnx.helper.set_model_props(model, metadata)
    return bytes(model.SerializeToString())


def share(text: str) -> float:
    if not 0 < float(text) < 1:
        raise argparse.ArgumentTypeError("expected a number between 0 and 1")
    return float(text)


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("expected a whole number from 1")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("--train", type=Path, nargs="+", required=True, help="the timeframes to learn from")
    add("--validate", type=Path, nargs="+", required=True, help="other timeframes")
    add("-o", "--output", type=Path, required=True, help="the folder for --networks")
    add("--hidden", type=count, nargs="+", default=[64, 64, 32], help="the layers' widths")
    add("--steps", type=count, default=16000, help="batches for each network")
    add("--batch", type=count, default=2048, help="windows in a batch")
    add("--rejected", type=share, default=0.23, help="share of the training peaks to reject")
    add("--pairs", type=share, default=0.5, help="least probability of two clusters against one")
    add("--seed", type=int, default=1, help="of the first weights and the batches")
    add("--device", default="cpu", help="such as cuda")
    arguments = parser.parse_args()
    if arguments.steps < 20:
        parser.error("--steps must be at least 20, for the learning rate to rise and fall")
    try:
        torch.zeros(1, device=arguments.device)
    except (AssertionError, RuntimeError) as error:
        parser.error(f"--device {arguments.device}: {error}")
    return arguments


def train(arguments: argparse.Namespace) -> None:
    (arguments.output / "fp16").mkdir(parents=True, exist_ok=True)
    training, validation, settings = read_all(arguments.train, arguments.validate, arguments.device)
    files: dict[Path, bytes] = {}
    roles: list[tuple[str, int, Loss, int]] = [
        ("classifier", 3, classifier_loss, NOISE),
        ("single", len(FIELDS), single_loss, SINGLE),
        ("pair", 2 * len(FIELDS), pair_loss, OVERLAPPING),
    ]
    if min(int(each.kind.max()) for each in (training, validation)) < OVERLAPPING:
        raise BadInput("--train and --validate must each have overlapping peaks")
    for name, outputs, loss, least_kind in roles:
        torch.manual_seed(arguments.seed)
        widths = [training.inputs.shape[1], *arguments.hidden, outputs]
        network = make_network(widths).to(arguments.device)
        own, held_out = (each[each.kind >= least_kind] for each in (training, validation))
        fit(network, loss, own, arguments.steps, arguments.batch)
        losses = [float(loss(outputs_of(network, each), each)) for each in (own, held_out)]
        print(f"{name}: loss {losses[0]:.4f} on {len(own)} windows, {losses[1]:.4f} held out")
        if name == "classifier":
            set_working_point(network, own, arguments.rejected, arguments.pairs)
            report_decisions(outputs_of(network, held_out).argmax(dim=1), held_out)
        metadata = {"driftlock.settings": settings, "driftlock.role": name}
        files[Path(f"{name}.onnx")] = onnx_of(network, metadata, torch.float32)
        files[Path("fp16", f"{name}.onnx")] = onnx_of(network, metadata, torch.float16)
    for path, content in files.items():
        unfinished = (arguments.output / path).with_suffix(".part")
        unfinished.write_bytes(content)
        unfinished.replace(arguments.output / path)


if __name__ == "__main__":
    try:
        train(parse_arguments())
    except (BadInput, OSError) as error:
        print(f"train.py: {error}", file=sys.stderr)
        sys.exit(2)
