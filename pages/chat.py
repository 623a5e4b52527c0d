from agent.ui.live import mount
from agent.ui.session import current_chat

chat = current_chat()
if dialog := mount("chat", c=chat.id):
    from agent.ui import sharing

    sharing.share(chat) if dialog == "share" else sharing.files()
