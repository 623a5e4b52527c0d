"""`sayso people`, `invite` and `revoke`: who may sign in."""

import os
import socket
from urllib.parse import urlsplit

import click

from agent.cli import terminal
from agent.core.errors import SaysoError
from agent.core.people import ROLES, Role


@click.command()
def people() -> None:
    """List the people who may sign in."""
    from agent.service import Sayso

    with Sayso.open() as sayso:
        everyone = sayso.team.roster()
    if everyone:
        rows = [(each.name, each.role, "link" if each.by_link else "OIDC") for each in everyone]
        terminal.say_table(("NAME", "ROLE", "SIGNS IN BY"), rows)
    else:
        terminal.tell("Nobody yet. Invite someone with: sayso invite NAME --role ROLE")


@click.command()
@click.argument("name")
@click.option("--role", type=click.Choice(ROLES), default="member", help="Default: member.")
@click.option("--url", help="Where people open Sayso. Default: SAYSO_PUBLIC_URL, or this machine.")
@click.option("--oidc", is_flag=True, help="Make no link: NAME is an email that signs in by OIDC.")
def invite(name: str, role: Role, url: str | None, oidc: bool) -> None:
    """Print a sign-in link. NAME's older link stops working."""
    from agent.service import Sayso
    from agent.service.team import invitation_link

    with Sayso.open() as sayso:
        if oidc:
            sayso.team.admit(name, role)
            terminal.tell(f"{name} can now sign in with the role {role}.")
            return
        site = _site(url)  # first, so that a mistake does not cost the older link
        terminal.say(invitation_link(site, sayso.team.invite(name, role)))
    terminal.tell(f"Whoever opens this link is {name}, with the role {role}. It is shown once.")


@click.command()
@click.argument("name")
def revoke(name: str) -> None:
    """End someone's access at once."""
    from agent.core.jsontext import storable
    from agent.service import Sayso

    with Sayso.open() as sayso:
        sayso.team.revoke(storable(name))
    terminal.say(f"{name} has no access any more.")


def _site(url: str | None) -> str:
    named = (url or os.environ.get("SAYSO_PUBLIC_URL", "")).strip()
    site = named or f"http://{socket.gethostname().lower()}:8501"
    try:
        parts = urlsplit(site)
        if parts.scheme in ("http", "https") and parts.hostname:
            return site
    except ValueError:
        pass
    raise SaysoError(f"{site} is not a web address. Write it like https://sayso.example.com.")
