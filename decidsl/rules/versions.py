"""Upgrades a saved rule as it is read. No other module knows what earlier versions lack."""

from typing import Any

VERSION = 3


def upgraded(record: dict[str, Any]) -> dict[str, Any]:
    """The record as the present version has it. Its parts are yet to be checked.

    Version 1 names no certificate. Versions 1 and 2 list no float32 roundings, for which `null` stands: a
    rule then takes those of its edges that are short decimals.
    """
    axes = record.get("observations")
    if record["version"] < 3 and isinstance(axes, list):
        axes = [
            {"float32": None} | axis if isinstance(axis, dict) and "edges" in axis else axis for axis in axes
        ]
        record = record | {"observations": axes}
    return {"certificate": None} | record | {"version": VERSION}
