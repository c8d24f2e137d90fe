"""Commands for members, groups and tokens. Whoever can run them on the server administers it."""

import getpass
import sys
from typing import Annotated, Any

from typer import Argument, Option

from cti.cli import console, options
from cti.errors import InputError, did_you_mean

Member = Annotated[str, Argument(metavar="NAME")]
Members = Annotated[list[str], Argument(metavar="NAME...")]


def token(
    label: Annotated[str, Option(help="What it is for.")] = "",
    user: Annotated[str | None, Option(metavar="NAME", help="A member, not the owner.")] = None,
    listing: Annotated[bool, Option("--list", help="List the tokens instead.")] = False,
    revoke: Annotated[int | None, Option(metavar="ID", help="Revoke this one instead.")] = None,
    as_json: options.Json = False,
) -> None:
    """Make an API token, which is shown only this once; or list or revoke them."""
    with console.repository() as (owner, _):
        from cti.repository import accounts, tokens
        from cti.workflows import reports

        holder = accounts.member(user) if user else owner
    if revoke is not None:
        tokens.revoke(holder, revoke)
        console.answer(as_json, {"revoked": revoke}, f"Revoked token {revoke}.")
    elif not listing:
        made = tokens.issue(holder, label)
        console.answer(as_json, {"token": made}, made)
    elif as_json:
        console.print_json({"tokens": [reports.token(t) for t in holder.tokens.order_by("id")]})
    else:
        console.table(
            [">Id", "Label", "Made", "Last used"],
            (
                [t.id, t.label, f"{t.created:%F}", f"{t.used:%F}" if t.used else "never"]
                for t in holder.tokens.order_by("id")
            ),
        )


def add_user(
    name: Member,
    group: Annotated[list[str] | None, Option(help="A group to join.")] = None,
    as_json: options.Json = False,
) -> None:
    """Add a member. With the token that this prints, they sign in and choose a password."""
    with console.repository():
        from cti.repository import accounts, tokens
        from cti.workflows import reports

        user = accounts.add(name, group or [])
        made = tokens.issue(user, "first")
    console.warn(f"Added {user.username}. This token signs them in, and is shown only once.", "dim")
    console.answer(as_json, reports.member(user) | {"token": made}, made)


def list_users(as_json: options.Json = False) -> None:
    """List the members and their groups."""
    with console.repository() as (owner, _):
        from cti.repository import accounts
        from cti.workflows import reports

        found: list[dict[str, Any]] = [
            reports.member(user) | {"active": user.is_active, "owner": user == owner}
            for user in accounts.members().prefetch_related("groups")
        ]
    if as_json:
        console.print_json({"users": found})
        return
    console.table(
        ["Name", "Groups", ""],
        (
            [
                one["name"],
                ", ".join(one["groups"]),
                "owner" * one["owner"] + "off" * (not one["active"]),
            ]
            for one in found
        ),
    )


def password(name: Member, as_json: options.Json = False) -> None:
    """Set a member's password, from a prompt or from standard input."""
    with console.repository():
        from cti.repository import accounts

        user = accounts.member(name)
    if not sys.stdin.isatty():
        typed = sys.stdin.readline().rstrip("\r\n")
    elif (typed := getpass.getpass("New password: ")) != getpass.getpass("Once more: "):
        raise InputError("The two passwords differ. Nothing was changed.")
    accounts.set_password(user, typed)
    console.answer(as_json, {"name": user.username}, f"{user.username} has a new password.")


def disable(name: Member, as_json: options.Json = False) -> None:
    """Shut a member out. Their codelets stay; their tokens and password go."""
    _set_active(name, False, as_json)


def enable(name: Member, as_json: options.Json = False) -> None:
    """Let a member in again. They need a new token: cti token --user NAME."""
    _set_active(name, True, as_json)


def join(group: str, names: Members, as_json: options.Json = False) -> None:
    """Put members in a group, which is made if it is new."""
    with console.repository():
        from cti.repository import accounts

        members = list(map(accounts.member, names))
        if group not in (known := accounts.groups()):
            console.warn(f'The group "{group}" is new.{did_you_mean(group, known)}', "dim")
        for user in members:
            accounts.join(user, group)
    list_groups(as_json)


def leave(group: str, names: Members, as_json: options.Json = False) -> None:
    """Take members out of a group. What they shared with it becomes private."""
    with console.repository():
        from cti.repository import accounts

        accounts.leave(list(map(accounts.member, names)), group)
    list_groups(as_json)


def list_groups(as_json: options.Json = False) -> None:
    """List the groups and their members."""
    with console.repository():
        from cti.repository import accounts

        found = accounts.groups()
    if as_json:
        console.print_json({"groups": [{"name": g, "members": m} for g, m in found.items()]})
        return
    console.table(["Group", "Members"], ([name, ", ".join(some)] for name, some in found.items()))


def _set_active(name: str, active: bool, as_json: bool) -> None:
    with console.repository():
        from cti.repository import accounts

        accounts.set_active(user := accounts.member(name), active)
    again = f"active, and needs a new token: cti token --user {user.username}"
    told = f"{user.username} is {again if active else 'shut out.'}"
    console.answer(as_json, {"name": user.username, "active": active}, told)
