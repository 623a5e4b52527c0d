"""Loopback stand-ins for Open-Meteo and ExchangeRate-API, with their quirks."""

import json
import threading
import unicodedata
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

EXCHANGE_KEY = "0123456789abcdef01234567"
PER_DOLLAR = {"USD": 1, "INR": 85.34, "EUR": 0.92, "GBP": 0.79, "JPY": 151.2}
UPDATED = {"time_last_update_utc": "Mon, 04 Jan 2027 00:02:31 +0000"}
PLACES = [
    # name, region, country, latitude, longitude, zone, °C, WMO code, names in other languages
    ("Paris", "Île-de-France", "France", 48.85, 2.35, "Europe/Paris", 7.5, 61, {}),
    ("Paris", "Texas", "United States", 33.66, -95.56, "America/Chicago", 14.0, 0, {}),
    ("Beijing", "Beijing", "China", 39.91, 116.4, "Asia/Shanghai", -3.0, 0, {"zh": "北京"}),
    ("Tokyo", "Tokyo", "Japan", 35.69, 139.69, "Asia/Tokyo", 9.0, 2, {"ja": "東京"}),
    ("London", "England", "United Kingdom", 51.51, -0.13, "Europe/London", 6.0, 3, {}),
    ("São Paulo", "São Paulo", "Brazil", -23.55, -46.64, "America/Sao_Paulo", 27.0, 95, {}),
    ("Singapore", "", "Singapore", 1.29, 103.85, "Asia/Singapore", 30.0, 80, {}),
]


def _plain(text):
    letters = unicodedata.normalize("NFKD", text.strip().casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def _search(query):
    wanted, _, qualifier = map(_plain, query.get("name", "").partition(","))
    results = []
    for name, region, country, latitude, longitude, zone, _, _, translated in PLACES:
        local = translated.get(query.get("language", "en"), name)
        names = [_plain(name), _plain(local)]
        found = any(n.startswith(wanted) for n in names) if len(wanted) > 2 else wanted in names
        if found and qualifier in ("", _plain(region), _plain(country)):
            place = {"name": local, "latitude": latitude, "longitude": longitude}
            place |= {"country": country, "admin1": region, "timezone": zone}
            results.append({key: value for key, value in place.items() if value != ""})
    return 200, {"results": results[: int(query.get("count", 10))]} if results else {}


def _forecast(query):
    place = next((each for each in PLACES if str(each[3]) == query.get("latitude")), None)
    if place is None:
        return 400, {"error": True, "reason": "Latitude must be in range of -90 to 90°."}
    fahrenheit = query.get("temperature_unit") == "fahrenheit"
    degrees, unit = (place[6] * 9 / 5 + 32, "°F") if fahrenheit else (place[6], "°C")
    known = {
        "temperature_2m": (degrees, unit),
        "apparent_temperature": (degrees - 2, unit),
        "relative_humidity_2m": (64, "%"),
        "wind_speed_10m": (11.2, "km/h"),
        "weather_code": (place[7], "wmo code"),
    }
    asked = query["current"].split(",")
    return 200, {
        "timezone": place[5] if query.get("timezone") == "auto" else "GMT",
        "current_units": {"time": "iso8601"} | {name: known[name][1] for name in asked},
        "current": {"time": "2027-01-04T12:00"} | {name: known[name][0] for name in asked},
    }


def _exchange(parts):
    def rate(base, target):
        return round(PER_DOLLAR[target] / PER_DOLLAR[base], 6)

    success = {"result": "success", **UPDATED}
    match parts:
        case ["latest", base] if base in PER_DOLLAR:
            rates = {target: rate(base, target) for target in PER_DOLLAR}
            return 200, {**success, "base_code": base, "rates": rates}
        case [key, "pair", _, _] if key != EXCHANGE_KEY:
            return 403, {"result": "error", "error-type": "invalid-key"}
        case [_, "pair", base, target] if {base, target} <= PER_DOLLAR.keys():
            codes = {"base_code": base, "target_code": target}
            return 200, {**success, **codes, "conversion_rate": rate(base, target)}
    return 404, {"result": "error", "error-type": "unsupported-code"}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        address = urlsplit(self.path)
        query = dict(parse_qsl(address.query))
        if self.server.outage:
            status, body = self.server.outage
        elif address.path == "/v1/search":
            status, body = _search(query)
        elif address.path == "/v1/forecast":
            status, body = _forecast(query)
        else:
            status, body = _exchange(address.path.split("/")[2:])
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


class Services(ThreadingHTTPServer):
    """Use it in a `with`, and add `.env` to Sayso's settings."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.requests = []
        self.outage = None
        """A status and a body to give in place of every answer."""
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    @property
    def env(self):
        names = ("SAYSO_GEOCODING_URL", "SAYSO_WEATHER_URL", "SAYSO_EXCHANGE_URL")
        return dict.fromkeys(names, self.url)

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
