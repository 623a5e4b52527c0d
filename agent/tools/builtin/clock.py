"""The time, here or anywhere."""

from datetime import datetime
from difflib import get_close_matches
from functools import cache
from typing import Annotated
from zoneinfo import ZoneInfo, available_timezones

from langchain_core.tools import tool

from agent.core.jsontext import Json
from agent.tools.tool import ToolError


@tool
def get_time(
    timezone: Annotated[str, "An IANA zone such as Asia/Tokyo, or 'local'."] = "local",
) -> Json:
    """Get the current time and date in a time zone."""
    if timezone.strip().casefold() in ("", "local"):
        now = datetime.now().astimezone()
        zone = f"local ({now.tzname()})"
    else:
        zone = _zone_named(timezone)
        now = datetime.now(ZoneInfo(zone))
    return {
        "time": f"{now:%H:%M}",
        "date": f"{now:%A} {now.day} {now:%B %Y}",
        "timezone": zone,
        "utc_offset": now.isoformat(timespec="seconds")[19:],
    }


def _zone_named(name: str) -> str:
    wanted, zones = name.strip().replace(" ", "_").casefold(), _zones()
    if wanted in zones:
        return zones[wanted]
    by_city = [zone for key, zone in zones.items() if key.endswith(f"/{wanted}")]
    offsets = {datetime.now(ZoneInfo(zone)).utcoffset() for zone in by_city}  # some have two names
    if len(offsets) == 1 and not by_city[0].startswith("Etc/"):  # Etc/GMT+3 is UTC-3
        return by_city[0]
    near = by_city or [zones[key] for key in get_close_matches(wanted[:60], zones, cutoff=0.7)]
    advice = f"Did you mean {' or '.join(near)}?" if near else "Give one such as Europe/Paris."
    raise ToolError(f"“{name}” is not an IANA time zone. {advice}")


@cache
def _zones() -> dict[str, str]:
    return {zone.casefold(): zone for zone in sorted(available_timezones())}
