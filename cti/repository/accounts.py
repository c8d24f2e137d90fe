"""Members and their groups."""

import re
import unicodedata

from django.contrib.auth import password_validation
from django.contrib.auth.models import Group, User
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet

from cti.errors import InputError, NotFoundError, did_you_mean
from cti.repository import models

STARTERS = "starters"
"""Owns the starter codelets, and is no person."""
NAME = re.compile(r"\w[\w.@+-]{0,63}")


def owner() -> User:
    return models.Installation.objects.select_related("owner").get().owner


def members() -> QuerySet[User]:
    return User.objects.exclude(username=STARTERS).order_by("username")


def is_shared() -> bool:
    return members().count() > 1


def member(name: str) -> User:
    if found := members().filter(username=unicodedata.normalize("NFKC", name)).first():
        return found
    advice = did_you_mean(name, members().values_list("username", flat=True))
    raise NotFoundError(f'There is no member "{name}".{advice or " `cti user list` shows all."}')


@transaction.atomic
def add(name: str, groups: list[str]) -> User:
    name = _checked(name)
    taken = {known.casefold() for known in User.objects.values_list("username", flat=True)}
    if name.casefold() in {STARTERS, *taken}:
        raise InputError(f'The name "{name}" is taken. Choose another.')
    user = User.objects.create_user(name)
    for group in groups:
        join(user, group)
    return user


def set_password(user: User, password: str) -> None:
    """It signs the member out everywhere."""
    try:
        password_validation.validate_password(password, user)
    except ValidationError as error:
        raise InputError(" ".join(error.messages)) from None
    user.set_password(password)
    user.save()


@transaction.atomic
def set_active(user: User, active: bool) -> None:
    """A member who is turned off keeps their codelets, and loses their tokens and password."""
    if user == owner():
        raise InputError(f"{user.username} owns the repository, and stays active.")
    user.is_active = active
    if not active:
        user.set_unusable_password()
        user.tokens.all().delete()
    user.save()


def join(user: User, group: str) -> None:
    user.groups.add(Group.objects.get_or_create(name=_checked(group))[0])


@transaction.atomic
def leave(users: list[User], name: str) -> None:
    """All that they ever shared with the group becomes private."""
    for user in users:
        user.groups.remove(group := group_of(user, name))
        private = {"visibility": models.Visibility.PRIVATE, "group": None}
        group.revisions.filter(codelet__owner=user).update(**private)
        group.codelets.filter(owner=user).update(**private)
    Group.objects.filter(user=None, codelets=None, revisions=None).delete()


def groups() -> dict[str, list[str]]:
    found = Group.objects.order_by("name").prefetch_related("user_set")
    return {group.name: sorted(user.username for user in group.user_set.all()) for group in found}


def group_of(user: User, name: str) -> Group:
    """Whether other groups exist is not told."""
    groups = {group.name: group for group in user.groups.order_by("name")}
    if found := groups.get(unicodedata.normalize("NFKC", name)):
        return found
    if not groups and not is_shared():
        raise InputError(
            "This repository has no groups. To share with one on a server: "
            f"cti push NAME --group {name}"
        )
    advice = (
        f"Choose from {', '.join(groups)}." if groups else "The server's administrator can add you."
    )
    raise InputError(f'{user.username} is in no group "{name}". {advice}')


def _checked(typed: str) -> str:
    if not NAME.fullmatch(name := unicodedata.normalize("NFKC", typed.strip())):
        raise InputError(
            f'"{typed}" cannot be a name. Use up to 64 letters, digits and . _ + - @, '
            "with a letter or digit first."
        )
    return name
