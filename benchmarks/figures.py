"""Prints each measured figure beside its target."""

import math
from pathlib import Path

DATA = Path(__file__).parents[2] / "shared" / "data"


def heading(text: str) -> None:
    print(f"\n{text}", flush=True)


def figure(name: str, value: float, least: float = -math.inf, most: float = math.inf) -> None:
    limits = [
        f"at {word} {edge:g}"
        for word, edge in (("least", least), ("most", most))
        if math.isfinite(edge)
    ]
    verdict = (
        f"{'met' if least <= value <= most else 'MISSED'}: {', '.join(limits)}" if limits else ""
    )
    shown = f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    print(f"  {name:<62}{shown:>10}  {verdict}".rstrip(), flush=True)
