"""Checks arguments, and gives them the forms that the native code and the command take."""

from __future__ import annotations

import numbers
import os
from collections.abc import Iterable, Mapping, Set
from typing import TypeVar

import numpy as np

from ._native import InputError

FilePath = str | bytes | os.PathLike[str] | os.PathLike[bytes]

Settings = Mapping[str, object]
"""By key, as {"run.bz": -2, "error.scale": [1, 2], "nn.enabled": True}."""

_T = TypeVar("_T")


def _wrong_type(name: str, expected: str, value: object) -> TypeError:
    return TypeError(f"{name} must be {expected}, not {type(value).__name__}")


def instance(name: str, value: object, kind: type[_T]) -> _T:
    if not isinstance(value, kind):
        raise _wrong_type(name, f"a {kind.__name__}", value)
    return value


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise _wrong_type(name, "True or False", value)
    return bool(value)


def integer(name: str, value: object, bits: int = 31) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer):
        raise _wrong_type(name, "an integer", value)
    if int(value).bit_length() > bits:
        raise InputError(f"{name} is {value}, which is out of range")
    return int(value)


def encoded(name: str, value: object) -> bytes:
    """A path or a name, as the system has it."""
    if not isinstance(value, str | bytes | os.PathLike):
        raise _wrong_type(name, "a string or a path", value)
    text = os.fsencode(value)
    if b"\0" in text:
        raise InputError(f"{name} has a NUL character: {value!r}")
    return text


def one_or_more(name: str, value: object) -> list[bytes]:
    if isinstance(value, str | bytes | os.PathLike):
        return [encoded(name, value)]
    if isinstance(value, Mapping) or not isinstance(value, Iterable):
        raise _wrong_type(name, "a name or a list of names", value)
    return [encoded(f"each of {name}", each) for each in value]


def _text_of(key: str, value: object) -> bytes:
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value[()]
    if isinstance(value, str | bytes | os.PathLike):
        return encoded(key, value)
    if isinstance(value, numbers.Number | np.bool_):
        return str(value).encode()
    if isinstance(value, Mapping) or not isinstance(value, Iterable):
        raise _wrong_type(key, "a number, a string, a path or a list", value)
    elements = list(value)
    if isinstance(value, Set) and not all(isinstance(each, str) for each in elements):
        raise _wrong_type(key, "a list, which has an order", value)
    return b"[" + b",".join(_text_of(key, each) for each in elements) + b"]"


def assignments(settings: Settings | None) -> list[tuple[bytes, bytes]]:
    if settings is None:
        return []
    if not isinstance(settings, Mapping):
        raise _wrong_type("settings", "a dict", settings)
    return [
        (encoded("a setting's key", instance("a setting's key", key, str)), _text_of(key, value))
        for key, value in settings.items()
    ]
