"""Kill Sayso and race it against itself, thousands of times, and count what went wrong.

    python -m benchmarks.long_run [--kills N] [--races N] [--seed N] [--database-url URL]

Exits 1 on any unapproved run, double run, lost decision, false report or broken chain.
"""

import argparse
import json
import random
import sys
import tempfile
from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from agent.config import Config
from agent.service import Chat, Sayso
from tests.support import faults
from tests.support.bank import Bank
from tests.support.provider import Provider

LANES = 4
BOUNDARIES = 27
TURN_SECONDS = 0.08
Env = dict[str, str]
Outcome = tuple[list[Chat], Counter[str]]
Trial = Callable[[Sayso, Env, faults.Diary, random.Random, int], Outcome]


def kills(sayso: Sayso, env: Env, diary: faults.Diary, luck: random.Random, wanted: int) -> Outcome:
    """Several conversations at a time, so that a kill also meets other processes' writes."""
    shares = [len(range(lane, wanted, LANES)) for lane in range(LANES)]
    lucks = [random.Random(luck.random()) for _ in shares]
    with ThreadPoolExecutor(LANES) as pool:
        lanes = list(pool.map(partial(_lane, sayso, env, diary), lucks, shares))
    return [chat for chats, _ in lanes for chat in chats], sum((c for _, c in lanes), Counter())


def _lane(sayso: Sayso, env: Env, diary: faults.Diary, luck: random.Random, wanted: int) -> Outcome:
    """Each process takes up what the last one left, so recoveries are killed too."""
    chats, counts = [sayso.chat()], Counter[str]()
    while counts.total() < wanted:
        kind, when = luck.choice(
            [
                ("kills at a write's boundary", {"at_boundary": luck.randint(1, BOUNDARIES)}),
                ("kills at a random moment", {"after_seconds": luck.uniform(0, TURN_SECONDS)}),
            ]
        )
        if faults.was_killed(env, chats[-1].id, diary, **when):
            counts[kind] += 1
        if (turn := chats[-1].state().turn) and turn.answer:
            chats.append(sayso.chat())
    faults.finish_turn(chats[-1], diary)
    return chats, counts


def races(sayso: Sayso, env: Env, diary: faults.Diary, luck: random.Random, wanted: int) -> Outcome:
    chats = [sayso.chat() for _ in range(0, wanted, faults.RACES_IN_A_TURN)]
    with faults.rivals(env, diary) as race:
        collisions = sum(faults.race_through_a_turn(chat, race, diary, luck) for chat in chats)
    total = len(chats) * faults.RACES_IN_A_TURN
    return chats, Counter({"races": total, "races that met on the same write": collisions})


def run(trial: Trial, wanted: int, seed: int, database_url: str) -> Counter[str]:
    with tempfile.TemporaryDirectory() as name, Provider(faults.paying_model) as provider:
        provider.requests, provider.headers = deque(maxlen=1), deque(maxlen=1)
        folder = Path(name)
        bank, diary = Bank(folder / "bank"), faults.Diary(folder / "diary.jsonl")
        places = {"SAYSO_HOME": str(folder / "home"), "SAYSO_DATABASE_URL": database_url}
        env = provider.env | bank.env | places
        with Sayso.open(Config(env)) as sayso:
            chats, counts = trial(sayso, env, diary, random.Random(seed), wanted)
            counts.update(faults.audit(chats, bank, diary))
        counts["refused histories"] = len(provider.refused)
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--races", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--database-url", default="", help="a PostgreSQL database to spare")
    options, failed = parser.parse_args(), False
    for trial, wanted in ((kills, options.kills), (races, options.races)):
        if wanted:
            counts = run(trial, wanted, options.seed, options.database_url)
            print(json.dumps(counts, indent=2), flush=True)
            failed |= bool(faults.faults_in(counts) or counts["refused histories"])
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
