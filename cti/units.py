"""Numbers as people read them."""

PREFIXES = ((1e15, "P"), (1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k"))


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "–"
    units = ((1, "s"), (1e-3, "ms"), (1e-6, "µs"))
    scale, unit = next((u for u in units if seconds >= 0.9995 * u[0]), (1e-9, "ns"))
    return f"{seconds:.0f} s" if seconds >= 100 else f"{seconds / scale:.3g} {unit}"


def ratio(speedup: float | None) -> str:
    return "–" if speedup is None else f"{speedup:.{1 if speedup >= 10 else 2}f}×"


def quantity(value: float | None, unit: str = "") -> str:
    if value is None:
        return "unknown"
    scale, prefix = next((p for p in PREFIXES if abs(value) >= 0.9995 * p[0]), (1, ""))
    return f"{value / scale:.3g} {prefix}{unit}".strip()


def amount(value: float, unit: str) -> str:
    """In whichever of those forms suits the unit."""
    if unit in ("s", "×"):
        return duration(value) if unit == "s" else ratio(value)
    return quantity(value, unit)
