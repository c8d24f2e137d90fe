"""What a file of results holds, in whichever format knows it."""

import dataclasses
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from cti import documents
from cti.errors import InputError
from cti.plugin import discovery
from cti.plugin.protocols import Reading
from cti.tuning.results import Result, Results

MAX_NAME_CHARACTERS = 200
INTERRUPTED = "The search that wrote it was interrupted. Its whole results were read."
KNOWN_FORMATS = (
    "CTI reads Kernel Tuner's caches, KTT's JSON results, T4, and CSV with a column for each "
    'parameter and then one named "seconds".'
)


def by_device(path: Path, chosen: str | None) -> Iterator[tuple[Results, list[str]]]:
    """With notes for the person."""
    found, was_open = _read(path)
    groups: dict[str, list[Result]] = defaultdict(list)
    for result in found.results:
        groups[result.device or found.device].append(result)
    if chosen and len(groups) > 1:
        raise InputError(f"{path} has results of {len(groups)} devices. Leave out --device.")
    for stated, own in groups.items():
        notes = [INTERRUPTED] if was_open else []
        if not (device := " ".join((chosen or stated).split())):
            device = documents.stem(path)
            notes.append(
                f'The file names no device, so it is "{device}". --device gives another name.'
            )
        if len(device) > MAX_NAME_CHARACTERS or not device.isprintable():
            raise InputError(
                f"{path}: a device's name has up to {MAX_NAME_CHARACTERS} printable characters. "
                "Give another with --device."
            )
        if failures := sum(result.seconds is None for result in own):
            notes.append(f"Of its {len(own):,} results, {failures:,} failed.")
        device = unicodedata.normalize("NFC", device)
        yield dataclasses.replace(found, results=own, device=device), notes


def _read(path: Path) -> tuple[Results, bool]:
    text = documents.text_of(path)
    is_json = text[:1000].lstrip().startswith(("{", "[", "/", "`"))
    document, was_open = documents.parse(text, path) if is_json else ({"text": text}, False)
    del text  # It may take hundreds of megabytes.
    readers = [f for f in discovery.formats.working.values() if isinstance(f, Reading)]
    try:
        found = next(filter(None, (reader.read(document) for reader in readers)), None)
    except KeyError as error:
        raise InputError(f"{path}: the key {error} is missing. Add it.") from None
    except (ValueError, OverflowError) as error:
        raise InputError(f"{path}: {error}") from None
    except (TypeError, AttributeError) as error:
        raise InputError(f"{path}: a value is not what its format has there ({error}).") from None
    if found is None:
        is_problem = "ConfigurationSpace" in document
        advice = f"It is a T1 problem: cti import {path}" if is_problem else KNOWN_FORMATS
        raise InputError(f"{path} holds no results in a known format. {advice}")
    if not found.results:
        raise InputError(f"{path} holds no result yet. Import it once the tuner has tried some.")
    return found, was_open
