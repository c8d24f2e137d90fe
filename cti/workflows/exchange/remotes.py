"""The servers that this repository knows, each with a token."""

import json
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from cti import decoding, home
from cti.errors import InputError, did_you_mean

FILE_NAME = "remotes.json"
LOOPBACK = ("localhost", "127.0.0.1", "::1")


@dataclass(frozen=True)
class Remote:
    name: str
    url: str
    token: str = field(repr=False)

    @property
    def is_local(self) -> bool:
        return urlsplit(self.url).hostname in LOOPBACK


def checked(name: str, url: str, token: str) -> Remote:
    if not re.fullmatch(r"\w[\w.-]{0,39}", name):
        raise InputError(f'"{name}" cannot name a remote. Use a word, such as lab.')
    url = url.strip().rstrip("/").removesuffix("/api/v1")
    if re.sub(r":\d+$", "", url).strip("[]") in LOOPBACK:
        url = f"http://{url}"
    if not re.fullmatch(r"https?://([\w.-]+|\[[\da-f:]+\])(:\d{1,5})?", url, re.IGNORECASE):
        raise InputError(
            f'"{url}" is no server\'s address. '
            "Write it like https://cti.example.org or http://127.0.0.1:8000"
        )
    if not re.fullmatch(r"[\w-]*", token := token.strip(), re.ASCII):
        raise InputError("That is no token. The server's administrator gives you one.")
    return Remote(name, url, token)


def known() -> dict[str, Remote]:
    """The oldest first. A key that a later version has added is passed over."""
    try:
        listed = json.loads(decoding.text(_file().read_bytes()))
        return {one["name"]: checked(one["name"], one["url"], one["token"]) for one in listed}
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise InputError(f"{_file()} cannot be read: {error.strerror}.") from None
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError, InputError):
        raise InputError(f"{_file()} is damaged. Delete it, and add the remotes again.") from None


def named(name: str = "") -> Remote:
    """Without a name, the only one."""
    remotes = known()
    if name in remotes:
        return remotes[name]
    if not remotes:
        raise InputError("There is no remote yet. Add one: cti remote add lab URL")
    if not name and len(remotes) == 1:
        return next(iter(remotes.values()))
    advice = did_you_mean(name, remotes) or f" Choose from {', '.join(remotes)}."
    problem = f'There is no remote "{name}".' if name else "Name a remote with --remote."
    raise InputError(problem + advice)


def add(remote: Remote) -> None:
    _save({**known(), remote.name: remote})


def remove(name: str) -> None:
    gone = named(name)
    _save({key: remote for key, remote in known().items() if remote != gone})


def _save(remotes: dict[str, Remote]) -> None:
    draft = home.folder() / f"{FILE_NAME}.draft"
    draft.touch(mode=0o600)
    draft.write_text(json.dumps([asdict(remote) for remote in remotes.values()], indent=2))
    draft.replace(_file())


def _file() -> Path:
    return home.chosen() / FILE_NAME
