"""How effects and tests read on a page."""

from agent.core.rules import Test

EFFECTS = {
    "allow": ":green-badge[:material/check: Allow]",
    "ask": ":orange-badge[:material/front_hand: Ask]",
    "deny": ":red-badge[:material/block: Deny]",
}
TESTS: dict[Test, str] = {
    "at_most": "is at most",
    "below": "is below",
    "at_least": "is at least",
    "above": "is above",
    "equals": "is",
    "not_equals": "is not",
    "one_of": "is one of",
}
