"""Who can reach this server, and under which names."""

import ipaddress
import os
import re
import socket
from urllib.parse import urlsplit

import streamlit as st

from agent.core.errors import SaysoError

PUBLIC_URL = "SAYSO_PUBLIC_URL"


def sharing() -> bool:
    """Whether people other than the operator can reach this server. If so, everyone signs in."""
    return bool(public_url()) or not is_loopback(_address())


def public_url() -> str:
    return os.environ.get(PUBLIC_URL, "").strip().rstrip("/")


def site(origin: str = "") -> str:
    """The address to hand to people, worked out without asking the network.

    `origin` is where a browser has reached this server, which beats guessing the machine's name.
    """
    if url := public_url():
        if not (re.fullmatch(r"https?://[^/?#@\s]+", url) and _hostname(url)):
            raise SaysoError(
                f"{PUBLIC_URL} must be an address with no path, such as https://sayso.example.com."
            )
        return url
    if origin and not is_loopback(_hostname(origin)):
        return origin
    name = _address()
    if not name or ((ip := _ip(name)) and ip.is_unspecified):
        name = socket.gethostname().lower()
    scheme = "https" if st.get_option("server.sslCertFile") else "http"
    return f"{scheme}://{f'[{name}]' if ':' in name else name}:{st.get_option('server.port')}"


def answers_to(host: str) -> bool:
    """Whether a Host header names this server. DNS rebinding needs a name that does not."""
    name = _hostname(f"//{host}")
    if is_loopback(name):
        return True
    machine = socket.gethostname().lower()
    ours = {_hostname(public_url()), _address(), machine, f"{machine}.local"} - {""}
    return sharing() and (name in ours or _ip(name) is not None)


def is_loopback(name: str) -> bool:
    return name == "localhost" or bool((ip := _ip(name)) and ip.is_loopback)


def _address() -> str:
    return str(st.get_option("server.address") or "").lower()


def _hostname(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def _ip(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        ip = ipaddress.ip_address(name)
    except ValueError:
        return None
    return getattr(ip, "ipv4_mapped", None) or ip
