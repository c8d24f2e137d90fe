"""Commands that change a stored codelet, or move it to or from a server."""

import contextlib
import dataclasses
import getpass
import os
import shlex
import sys
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from cti import units
from cti.cli import console, options
from cti.errors import InputError
from cti.workflows.exchange import remotes

if TYPE_CHECKING:
    from cti.workflows.exchange.transfers import Moved

Name = Annotated[str, Argument(metavar="NAME", help="A stored codelet of yours.")]
Public = Annotated[bool, Option("--public", help="Let everyone see it.")]
Group = Annotated[str | None, Option(metavar="NAME", help="Let this group of yours see it.")]
Private = Annotated[bool, Option("--private", help="Let only you see it.")]
User = Annotated[str | None, Option(metavar="NAME", help="Act as this member.")]
Remote = Annotated[str, Option(metavar="NAME", help="Which remote, if there are several.")]


def edit(
    name: Name,
    description: Annotated[str | None, Option(metavar="TEXT")] = None,
    tags: Annotated[str | None, Option(metavar="A,B", help="In place of those it has.")] = None,
    public: Public = False,
    group: Group = None,
    private: Private = False,
    user: User = None,
    as_json: options.Json = False,
) -> None:
    """Change a codelet's description or tags, or who sees it, in this repository."""
    with console.repository() as (owner, _):
        from cti.repository import accounts, codelets, sharing
        from cti.workflows import reports

        owner = accounts.member(user) if user else owner
        row = codelets.find(owner, name)
        chosen = sharing.Audience.chosen(owner, public=public, group=group, private=private)
        listed = None if tags is None else tags.split(",")
        sharing.edit(owner, row, description, listed, chosen)
    edited = (("description", description), ("tags", tags))
    changed = " and ".join(key for key, new in edited if new is not None)
    told = [f"Changed the {changed} of {row.name}."] if changed else []
    servers = " or ".join(remotes.known())
    if chosen or not changed:
        seen = f"shared with {row.group.name}" if row.group else row.visibility
        told.append(f"{row.name} is {seen}{' in this repository' * bool(servers)}.")
    if servers:
        way = "use its Settings page there."
        if changed:
            way = f"{way} A push fills in only what it lacks."
        if public or private:
            way = f"run: cti push {shlex.quote(row.name)} --{row.visibility}"
        told.append(f"A copy on {servers} stays as it is. To change that too, {way}")
    console.answer(as_json, reports.codelet(row), "\n".join(told))


def delete(
    name: Name,
    yes: Annotated[bool, Option("--yes", help="Do not ask.")] = False,
    user: User = None,
    as_json: options.Json = False,
) -> None:
    """Delete a codelet, with its revisions and trials."""
    with console.repository() as (owner, _):
        from cti.repository import accounts, codelets, models, sharing

        owner = accounts.member(user) if user else owner
        sharing.require_owner(owner, row := codelets.find(owner, name))
        count = models.Trial.objects.filter(revision__codelet=row).count()
    question = f"Delete {row.name} and its {count:,} trials for good?"
    if not (yes or sys.stdin.isatty()):
        raise InputError(f"{question} Add --yes.")
    if not (yes or typer.confirm(question, err=True)):
        raise typer.Exit(1)
    sharing.delete(owner, row)
    console.answer(as_json, {"deleted": row.name}, f"Deleted {row.name}.")


def add_remote(
    name: Annotated[str, Argument(help="A word, such as lab.")],
    url: Annotated[str, Argument(help="The server's address.")],
    token: Annotated[
        str | None, Option(help="Else from CTI_TOKEN, a prompt or standard input. May be empty.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Remember a server, and your token for it."""
    from cti.workflows.exchange.client import Client

    url, earlier = remotes.checked(name, url, "").url, remotes.known().get(name)
    if token is None and (token := os.environ.get("CTI_TOKEN")) is None:
        token = getpass.getpass("Token: ") if sys.stdin.isatty() else sys.stdin.readline()
        if not token.strip() and earlier and earlier.token:
            if earlier.url != url:  # A token is never sent to an address that it was not given for.
                raise InputError(
                    f"{name} has a token for {earlier.url}, which would be lost. "
                    'Give the token for the new address, or --token "" for none.'
                )
            token = earlier.token
    remote = remotes.checked(name, url, token)
    if remote.token and remote.url.startswith("http:") and not remote.is_local:
        console.warn("With http://, whoever is on the network can read your token and code.")
    with contextlib.closing(Client(remote)) as client:
        answer = client.ask(dict[str, object], "GET", "/account" if remote.token else "/codelets")
    remotes.add(remote)
    user = answer.get("name")
    told = (
        f"{name} knows you as {user}." if user else f"Without a token, {name} shows what is public."
    )
    console.answer(as_json, {"name": name, "url": remote.url, "user": user}, told)


def list_remotes(as_json: options.Json = False) -> None:
    """List the servers that this repository knows."""
    found = [{"name": one.name, "url": one.url} for one in remotes.known().values()]
    if as_json:
        console.print_json({"remotes": found})
        return
    console.table(["Name", "Address"], (list(one.values()) for one in found))


def remove_remote(name: str, as_json: options.Json = False) -> None:
    """Forget a server and its token."""
    remotes.remove(name)
    console.answer(as_json, {"removed": name}, f"Removed {name}.")


def browse_remote(
    query: Annotated[list[str] | None, Argument(help="Words, as for `cti list`.")] = None,
    remote: Remote = "",
    as_json: options.Json = False,
) -> None:
    """List the codelets that you can pull from a server."""
    from cti.workflows.exchange.client import Client, Listing

    with contextlib.closing(Client(remotes.named(remote))) as client:
        asked = {"q": " ".join(query or ()), "per_page": 1000}
        page = client.ask(Listing, "GET", "/codelets", params=asked)
    if as_json:
        listed = [one.model_dump() for one in page.items]
        console.print_json({"codelets": listed, "count": page.count})
        return
    if not page.items:
        console.say("No codelet that you may see matches." if query else "Nothing is shared yet.")
        return
    rows = ([f"{one.owner}/{one.name}", one.language or "", one.description] for one in page.items)
    console.table(["Name", "Language", "Description"], rows)
    if page.count > len(page.items):
        console.say(f"There are {page.count:,} in all. More words narrow them down.", "dim")


def push(
    names: Annotated[list[str], Argument(metavar="CODELET...", help="Stored names, or folders.")],
    remote: Remote = "",
    public: Public = False,
    group: Group = None,
    private: Private = False,
    as_json: options.Json = False,
) -> None:
    """Send codelets, with their trials and variants, to a server."""
    server, names = _server_and_names(remote, names)
    with console.repository() as (owner, progress):
        from cti.workflows import references
        from cti.workflows.exchange import pushing
        from cti.workflows.exchange.client import Client

        rows = [references.row_named(name, owner, progress) for name in names]
        wish = pushing.Wish(public=public, group=group, private=private)
        with contextlib.closing(Client(server)) as client:
            moved = [pushing.push(row, client, wish, progress) for row in rows]
    if as_json:
        console.print_json({"codelets": [dataclasses.asdict(one) for one in moved]})
        return
    for one in moved:
        console.say(f"Pushed {one.address} ({one.visibility}): {_news(one)}.")
        console.say("\n".join([one.url, *one.notes]))


def pull(
    names: Annotated[
        list[str], Argument(metavar="NAME...", help="NAME, OWNER/NAME or its page's address.")
    ],
    remote: Remote = "",
    name: Annotated[str | None, Option(help="Store it under this name.")] = None,
    replace: Annotated[
        bool, Option("--replace", help="Let it become the new revision of yours of that name.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Fetch codelets, with their trials and variants, from a server. They run confined."""
    server, names = _server_and_names(remote, names)
    if name and len(names) > 1:
        raise InputError(f"--name is for one codelet, and there are {len(names)}. Leave it out.")
    with console.repository() as (owner, progress):
        from cti.workflows.exchange import pulling
        from cti.workflows.exchange.client import Client

        with contextlib.closing(Client(server)) as client:
            moved = [
                pulling.pull(one, client, owner, progress, new_name=name, replace=replace)
                for one in names
            ]
    if as_json:
        console.print_json({"codelets": [dataclasses.asdict(one) for one in moved]})
        return
    for one in moved:
        console.say("\n".join([f"Pulled {one.address} as {one.name}: {_news(one)}.", *one.notes]))


def _server_and_names(remote: str, words: list[str]) -> tuple[remotes.Remote, list[str]]:
    """As with git, the remote may come first."""
    if not remote and len(words) > 1 and words[0] in remotes.known():
        return remotes.named(words[0]), words[1:]
    return remotes.named(remote), words


def _news(moved: "Moved") -> str:
    news = []
    if moved.new:
        news.append("a new revision, over the one that was there" if moved.revisions > 1 else "new")
    if moved.blobs:
        size = units.quantity(moved.bytes, "B")
        news.append(f"{moved.blobs} file{'s' * (moved.blobs != 1)} ({size})")
    if moved.trials:
        news.append(f"{moved.trials:,} trial{'s' * (moved.trials != 1)}")
    return ", ".join(news) or "nothing new"
