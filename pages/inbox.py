from agent.ui.live import mount

mount("inbox")
