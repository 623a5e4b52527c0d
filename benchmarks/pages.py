"""Each page and command, on a short conversation and a long one.

python -m benchmarks.pages [--turns 5 2000]
"""

import argparse
import subprocess
import sys
import time
from statistics import median

from benchmarks.rig import CONVERSATION, Rig, Running, report, rig, sayso_app

PAGES = {
    "Timeline": ".wide .step",
    "Tools": "[data-testid=stMain] [data-testid=stTextInput]",
    "Rules": "[data-testid=stMain] [role=tab]",
    "Lab": "[data-testid=stMain] textarea[aria-label*=rompt]",
    "Models": "[data-testid=stMain] [data-testid=stSelectbox]",
    "Chat": ".composer",
    "Present": ".scene h1",
}
COMMANDS = [
    ["--help"],
    ["list"],
    ["ask", "Multiply, for question 0", "--approve", "all", "-c", CONVERSATION],
    ["export", CONVERSATION, "--format", "html"],
]


def pages(running: Running, name: str) -> None:
    page = running.page
    report(f"{name} start → chat drawn, s", running.start_seconds)
    page.locator(".controls summary").first.click()
    switch = page.get_by_role("switch", name="get_time")
    report(f"{name} toggling a tool, ms", running.timed(switch.click, text="get_time off"))
    page.keyboard.press("Escape")
    step = page.locator(".step", has_text="Answered").last
    report(f"{name} inspecting a request, ms", running.timed(step.click, selector=".inspector"))
    for title, drawn in PAGES.items():
        link = page.get_by_test_id("stTopNavLink").filter(has_text=title)
        report(f"{name} {title}, first draw, ms", running.timed(link.click, selector=drawn))
    page.get_by_role("link", name="Leave").click()
    again = page.get_by_role("button", name="Regenerate").last
    again.hover()
    report(
        f"{name} regenerate → the branch's card, ms", running.timed(again.click, selector=".card")
    )


def commands(bench: Rig, turns: int, name: str) -> None:
    env = bench.env(bench.home_with(turns))
    for arguments in COMMANDS:
        seconds = []
        for _ in range(3):
            begun = time.perf_counter()
            command = [sys.executable, "-m", "agent.cli", *arguments]
            subprocess.run(command, env=env, check=True, capture_output=True)
            seconds.append(time.perf_counter() - begun)
        report(f"{name} sayso {arguments[0]}, s", median(seconds))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, nargs="+", default=[5, 2000])
    with rig() as bench:
        for turns in parser.parse_args().turns:
            with bench.running(sayso_app(), turns) as running:
                pages(running, f"{turns} turns:")
            commands(bench, turns, f"{turns} turns:")


if __name__ == "__main__":
    main()
