"""The chat page, as a person uses it."""

from playwright.sync_api import expect


class Screen:
    def __init__(self, page, url):
        self.page, self.url, self.faults = page, url, []
        self.thread = page.get_by_role("log")
        self.timeline = page.locator(".timeline")
        self.cards = page.locator(".card")
        self.box = page.get_by_label("Message", exact=True)
        page.on("pageerror", lambda error: self.faults.append(str(error)))

    def open(self, conversation=""):
        self.page.goto(f"{self.url}/?c={conversation}" if conversation else self.url)
        self.page.locator(".controls").wait_for()
        return self

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def say(self, text):
        self.box.fill(text)
        self.box.press("Enter")
        expect(self.box).to_have_value("")

    def decide(self, name):
        """Click on the first card, and wait for that card to go."""
        key = self.cards.first.get_attribute("data-key")
        card = self.page.locator(f'.card[data-key="{key}"]')
        card.get_by_role("button", name=name, exact=True).click()
        expect(card).to_have_count(0)

    def sees(self, text):
        expect(self.thread).to_contain_text(text)

    def go(self, page):
        self.page.get_by_test_id("stTopNavLink").filter(has_text=page).click()
