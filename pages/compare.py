from agent.ui.live import mount
from agent.ui.session import current_chat

mount("compare", c=current_chat().id)
