"""The commands qa, compare and check as calls. Each keyword is the option of that name."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping

from ._arguments import FilePath, Settings, assignments, integer, one_or_more
from ._arrays import as_file
from ._products import Frame
from ._program import Verdict
from ._tables import TableLike, naming_records_in
from ._workspace import Workspace, error_of, own_program

Data = Frame | FilePath | TableLike
Several = Iterable[FilePath] | FilePath


def _options(**given: object) -> list[bytes]:
    """A list repeats its option, and None leaves it out."""
    return [
        b"--%s=%s" % (name.replace("_", "-").encode(), each)
        for name, value in given.items()
        if value is not None
        for each in one_or_more(name, value)
    ]


def _verdict(
    command: str, inputs: Mapping[str, Data], named: Mapping[str, Data | None], words: list[bytes]
) -> Verdict:
    """`inputs` are the command's arguments, and `named` the inputs that it takes by an option."""
    with Workspace() as workspace, naming_records_in(workspace.folder):
        report = workspace.folder / "report.json"
        files = [as_file(name, given, workspace) for name, given in inputs.items()]
        files += _options(
            **{name: as_file(name, it, workspace) for name, it in named.items() if it is not None}
        )
        status, text = workspace.run([own_program(), command, *files, "--json", report, *words])
        folder = f"{workspace.folder}/"
        if report.exists():
            content = json.loads(report.read_text("utf-8").replace(folder, ""))
            if "error" not in content:
                return Verdict(status == 0, text.replace(folder, ""), {"status": status} | content)
        raise error_of(status, text)


def qa(
    frame: Data,
    *,
    clusters: Data | None = None,
    truth: Data | None = None,
    truth_hits: TableLike | FilePath | None = None,
    overlay: Frame | FilePath | None = None,
    match: str | None = None,
    require: Iterable[str] | str = (),
    html: FilePath | None = None,
    detector: str | None = None,
    geometry: TableLike | FilePath | None = None,
    settings: Settings | None = None,
) -> Verdict:
    """Scores clusters and tracks against truth. The figures are in the verdict's `report`.

    It is false only if one of `require`, such as "tracks.efficiency>=0.99", does not hold.
    Tracks are matched to particles by position, unless `match` is "labels". If all inputs are
    tables, `detector`, `geometry` and `settings` describe their detector.
    """
    named = {"clusters": clusters, "truth": truth, "truth_hits": truth_hits, "overlay": overlay}
    words = _options(match=match, require=require, html=html, detector=detector)
    words += [b"--set=%s=%s" % each for each in assignments(settings)]
    return _verdict("qa", {"frame": frame}, named | {"geometry": geometry}, words)


def compare(
    a: Data,
    b: Data,
    *,
    clusters_a: Data | None = None,
    clusters_b: Data | None = None,
    table: str | None = None,
    only: Iterable[str] | str | None = None,
    tolerance: FilePath | None = None,
) -> Verdict:
    """Compares what two frames, files or tables hold: bit for bit, or within a tolerance."""
    stages = None if only is None else b",".join(one_or_more("only", only))
    named = {"clusters_a": clusters_a, "clusters_b": clusters_b}
    words = _options(table=table, only=stages, tolerance=tolerance)
    return _verdict("compare", {"a": a, "b": b}, named, words)


def check(
    sources: Several = (),
    *,
    arguments: Several = (),
    engine: str | None = None,
    warp: int | None = None,
    arch: Iterable[str] | str = (),
    seed: int | None = None,
    schedules: int | None = None,
    include: Several = (),
    define: Iterable[str] | str = (),
    stdin: FilePath | None = None,
    suppressions: FilePath | None = None,
    timeout: int | None = None,
    options: Several = (),
) -> Verdict:
    """Runs a CUDA or HIP program without a GPU, and reports its hazards.

    `arguments` go to the program. Without sources, the first of them is the program. `include` and
    `define` are -I and -D, and `options` are further words for the command.
    """
    numbers = {"warp": warp, "seed": seed, "schedules": schedules, "timeout": timeout}
    words = [b"./" + it if it.startswith(b"-") else it for it in one_or_more("sources", sources)]
    words += _options(engine=engine, arch=arch, stdin=stdin, suppressions=suppressions)
    words += _options(**{k: str(integer(k, n, 64)) for k, n in numbers.items() if n is not None})
    words += [b"-I" + folder for folder in one_or_more("include", include)]
    words += [b"-D" + macro for macro in one_or_more("define", define)]
    words += one_or_more("options", options)
    rest = one_or_more("arguments", arguments)
    return _verdict("check", {}, {}, [*words, b"--", *rest] if rest else words)
