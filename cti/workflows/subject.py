"""The codelet that a command is about."""

import contextlib
import dataclasses
import re
from collections.abc import Iterator
from functools import cached_property

from django.conf import settings
from django.contrib.auth.models import User

from cti import cache, decoding
from cti.codelet.codelet import Codelet
from cti.confinement import cell
from cti.errors import InputError
from cti.plugin import discovery
from cti.repository import codelets, models, variants
from cti.repository.jobs import Lease
from cti.tuning import variant
from cti.tuning.recipe import Cookbook

MADE_FROM = "# Made by the options of `cti tune`, from the revision "


class Subject:
    """One that came as a folder is stored when its row is first needed.

    Workflows check their options before that, so that bad input stores nothing.
    """

    def __init__(self, codelet: Codelet, owner: User, row: models.Codelet | None = None) -> None:
        self.codelet, self._owner, self._row = codelet, owner, row
        self.lease: Lease | None = None
        """Of the job that works on it."""
        self.name = row.name if row else codelet.name
        self.earlier: Codelet | None = None
        """What it was before this command revised it."""
        self._unstored: list[Codelet] = []

    @classmethod
    def stored(cls, row: models.Codelet) -> "Subject":
        """For one that the person chose to run. Any other is `opened`."""
        if cell.current() is None and codelets.must_be_confined(row.revision):
            raise InputError(
                f"{row.name} holds submitted or pulled code, which runs only confined."
            )
        return cls(codelets.load(row.revision), row.owner, row)

    def revise(self, codelet: Codelet, owner: User) -> None:
        """It becomes the owner's next revision, which remembers what it was made from."""
        written = decoding.text(codelet.written)
        mark = "" if MADE_FROM in written else mark_of(self.codelet)
        self._unstored = [self.codelet.with_keys(name=codelet.name)] if mark else []
        marked = decoding.encoded_like(codelet.written, mark + written)
        self.earlier, self.codelet = self.codelet, dataclasses.replace(codelet, written=marked)
        self._owner, self._row = owner, None

    @property
    def row(self) -> models.Codelet:
        self._row = self._row or codelets.store([*self._unstored, self.codelet], self._owner)[-1][0]
        return self._row

    def before_options(self, viewer: User | None) -> Codelet:
        """As the person's folder has it, before `cti tune` gave it parameters or sizes."""
        if mark := re.search(re.escape(MADE_FROM) + r"(\w+)", decoding.text(self.codelet.written)):
            made_from = codelets.revisions(viewer, self.row).filter(digest__startswith=mark[1])
            if revision := made_from.first():
                return codelets.load(revision)
        return self.codelet

    @property
    def revision(self) -> models.Revision:
        return self.row.revision

    @cached_property
    def cookbook(self) -> Cookbook:
        """The installed techniques, and this codelet's own variants."""
        own = variant.Variants(lambda digest: variants.find(self.revision, digest))
        return Cookbook({**discovery.techniques.working, variant.NAME: own})


@contextlib.contextmanager
def opened(row: models.Codelet, lease: Lease | None = None) -> Iterator[Subject]:
    """If it holds another person's code, every child that the block starts is confined."""
    with surroundings(row.revision):
        subject = Subject.stored(row)
        subject.lease = lease
        yield subject


def surroundings(revision: models.Revision | None) -> contextlib.AbstractContextManager[None]:
    if revision is None or not codelets.must_be_confined(revision):
        return cell.inside(None)
    return cache.confined([settings.SECRET_KEY, revision.id, revision.digest])


def mark_of(origin: Codelet) -> str:
    return f"{MADE_FROM}{origin.digest[:16]}\n"
