"""Numbers as tools print them, in any locale."""

import re

LARGEST = 1e30
"""No tool counts that far, and within it sums, products and ratios stay finite."""
GROUPED = r"\d++(?>(?:[.,'’ \u00a0\u202f]\d++)*)"  # noqa: RUF001


def number(text: str) -> float | None:
    """A lone mark before exactly three digits groups thousands: no tool prints three decimals."""
    text = re.sub(r"[\s'’]", "", text)  # noqa: RUF001
    marks = re.findall("[.,]", text)
    groups = len(set(marks)) == 1 and (
        len(marks) > 1 or re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", text)
    )
    whole, fraction = (text, "") if groups or not marks else text.rsplit(marks[-1], 1)
    return plain(re.sub("[.,]", "", whole) + (f".{fraction}" if fraction else ""))


def plain(text: str) -> float | None:
    """For one that is never grouped. None for "N/A", "-", "nan" and the like."""
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        return None
    return value if value == 0 or 1 / LARGEST < value < LARGEST else None
