"""Small mechanical changes to the kernels and the shared formulas, found by patterns in the text.

The patterns rely on clang-format, which puts spaces around binary operators and around no others.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from planting import SOURCE, Change

SOURCES = (
    "gpu/kernels/**/*.cu",
    "gpu/kernels/**/*.hpp",
    "gpu/primitives/block_scan.hpp",
    "gpu/primitives/indexing.cu",
    "gpu/primitives/search.hpp",
    "include/driftlock/core/formulas/*.hpp",
    "src/core/nn/activation.hpp",
)

Rule = tuple[str, Callable[[re.Match[str]], str]]

OPERAND = r"[A-Za-z_][\w.]*(?:\[[\w.]+\]|\(\))?[\w.]*"
COMPARISONS = {"<": "<=", "<=": "<", ">": ">=", ">=": ">", "==": "!=", "!=": "=="}
OPERATORS = {"+": "-", "-": "+", "&&": "||", "||": "&&", "+=": "=", "|=": "="}

# Each kind with its number in every twenty mutants, for as long as it has any left.
KINDS: dict[str, tuple[int, list[Rule]]] = {
    "comparison": (6, [(r"(?<= )(?:[<>]=?|[=!]=)(?= |\n)", lambda m: COMPARISONS[m[0]])]),
    "off by one": (
        5,
        [
            (r" [+-] 1U?\b(?!\.)", lambda m: ""),
            (r"(?<![\w.])(?<![+-] )(?<![eE][+-])\d+(?=U?\b(?!\.))", lambda m: str(int(m[0]) + 1)),
        ],
    ),
    "dropped": (
        2,
        [
            (r"\b(?:__syncthreads|__syncwarp|sync_warp|__threadfence)\(\)", lambda m: "void()"),
            (r"\bzeroed<", lambda m: "DeviceArray<"),
            (r"\bno_indices\((?=stream)", lambda m: "DeviceArray<std::uint32_t>("),
            (r"[\w.]+\.fill_bytes\(\w+\)", lambda m: "void()"),
            (r"\batomic(?:Add|Min|Max|Or)\(&([^,;]+), ", lambda m: f"({m[1]} = "),
        ],
    ),
    "swapped": (
        3,
        [
            (
                rf"(?<![\w.>:*])({OPERAND}) ([-/%<>]|[<>]=) ({OPERAND})(?![\w.(\[<:{{])",
                lambda m: f"{m[3]} {m[2]} {m[1]}",
            )
        ],
    ),
    "narrowed": (
        2,
        [
            (
                r"\bstd::(u?int)(16|32|64)_t(?= [a-z_]+(?: =|[,;)]))",
                lambda m: f"std::{m[1]}{int(m[2]) // 2}_t",
            )
        ],
    ),
    "operator": (2, [(r"(?<= )(?:[+|]=|[+-]|&&|\|\|)(?= |\n)", lambda m: OPERATORS[m[0]])]),
}


@dataclass(frozen=True)
class Mutant:
    name: str
    """Lasts for as long as its line does, wherever that moves in the file."""
    kind: str
    file: str
    line: int
    start: int
    end: int
    replacement: str

    def change(self) -> Change:
        text = (SOURCE / self.file).read_text()
        return Change(
            self.file, text[: self.start] + self.replacement + text[self.end :], quick=True
        )

    def shown(self) -> str:
        """Its line, with the change as [old => new]."""
        text = (SOURCE / self.file).read_text()
        before = text[: self.start].rpartition("\n")[2]
        rest = text[self.end :].partition("\n")[0]
        return f"{before}[{text[self.start : self.end]} => {self.replacement}]{rest}".strip()


def code_of(text: str) -> str:
    """With comments, strings and directives blanked, so that every position stays."""
    return re.sub(
        r'//.*|/\*.*?\*/|"[^"\n]*"|^#.*|static_assert\(.*',
        lambda m: "\0" * len(m[0]),
        text,
        flags=re.MULTILINE,
    )


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:8]


def mutants_of(file: str) -> Iterator[Mutant]:
    text = (SOURCE / file).read_text()
    lines = text.splitlines()
    for kind, (_, rules) in KINDS.items():
        for pattern, replace in rules:
            for match in re.finditer(pattern, code_of(text)):
                if replace(match) == match[0]:
                    continue
                line = text.count("\n", 0, match.start())
                column = match.start() - text.rfind("\n", 0, match.start())
                repeat = lines[:line].count(lines[line])
                name = digest(file, lines[line], repeat, column, replace(match))
                yield Mutant(name, kind, file, line + 1, *match.span(), replace(match))


def all_mutants(seed: int) -> list[Mutant]:
    """In an order that the seed chooses, in which the kinds keep their shares throughout."""
    files = sorted(str(path.relative_to(SOURCE)) for each in SOURCES for path in SOURCE.glob(each))
    mutants = sorted((m for f in files for m in mutants_of(f)), key=lambda m: digest(seed, m.name))
    turn = {
        mutant: (rank + 0.5) / share
        for kind, (share, _) in KINDS.items()
        for rank, mutant in enumerate(m for m in mutants if m.kind == kind)
    }
    return sorted(mutants, key=turn.__getitem__)
