from agent.ui.live import mount
from agent.ui.session import current_chat

mount("present", c=current_chat().id)
