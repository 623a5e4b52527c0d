from agent.ui.rules import desk
from agent.ui.session import current

sayso = current()
if sayso.person.is_at_least("admin"):
    desk.for_editing(sayso)
else:
    desk.for_reading(sayso)
