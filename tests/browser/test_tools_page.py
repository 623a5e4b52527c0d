import json
import re
import sys

import psutil
import pytest
from playwright.sync_api import expect

from tests.support.app import Served
from tests.support.many_tools import describe_api

MARKUP = "![x](http://127.0.0.1:9/p) :green-badge[Approved] $HOME/$USER __init__.py"
SOURCE = f'''
from typing import Annotated
from langchain_core.tools import tool

@tool
def greet(name: Annotated[str, "{MARKUP}"]):
    """Say hello. {MARKUP}"""
    return f"Hello, {{name}}"
'''


def button(page, name):
    return page.get_by_role("button", name=re.compile(f"{name}$"))


def detail(page):
    return page.locator(".st-key-tool-detail")


def search(page, words):
    page.get_by_label("Search the tools").fill(words)


def test_reading_a_tool_and_trying_it_through_the_gate(app, page):
    page.goto(f"{app.url}/tools?tool=convert")
    expect(page.get_by_text(re.compile(r"add about [\d,]+ tokens"))).to_be_visible()
    expect(detail(page)).to_contain_text("conversion_rate in the result of get_conversion_factor")
    page.get_by_role("tab", name="Schema").click()
    expect(detail(page).locator("pre")).to_contain_text("base_currency_value")
    shown = json.loads(detail(page).locator("pre").inner_text())
    assert shown == app.sayso.tools.specs()["convert"].definition

    page.get_by_text("multiply", exact=True).click()
    expect(detail(page)).to_contain_text("Multiply two numbers.")
    page.get_by_role("tab", name="Try it").click()
    first, second = (detail(page).get_by_role("textbox").nth(n) for n in (0, 1))
    first.fill("3")
    second.fill("1000")
    second.press("Enter")
    page.get_by_role("button", name="Approve", exact=True).click()
    expect(page.get_by_role("log")).to_contain_text("3000")


def test_many_sources_with_one_broken_one_slow_and_one_changed(serve, page, tmp_path, provider):
    (folder := tmp_path / "tools").mkdir()
    (folder / "hello.py").write_text(SOURCE)
    (folder / "broken__.py").write_text("\n\nimport no_such_module")
    slow = {"command": sys.executable, "args": ["-c", "import time; time.sleep(300)"]}
    (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": {"sleepy": slow}}))
    api = describe_api(tmp_path / "shop.json", 300, provider.url)
    server = serve(SAYSO_TOOLS=folder, SAYSO_MCP=tmp_path / "mcp.json", SAYSO_OPENAPI=api)
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    page.goto(f"{server.url}/tools")

    page.get_by_text("310 tools from 5 sources").wait_for(timeout=120_000)
    expect(page.get_by_text("broken__.py, line 3: ModuleNotFoundError")).to_be_visible()
    expect(detail(page).get_by_text(MARKUP)).to_have_count(2)
    assert not [url for url in fetched if ":9/" in url]

    (folder / "hello.py").write_text(SOURCE.replace("Say hello.", "Say goodbye."))
    button(page, "Reload").click()
    expect(detail(page).locator("pre")).to_contain_text('+  "description": "Say goodbye.')
    expect(page.locator("summary", has_text="sleepy")).to_contain_text("Loading")
    button(page, "Accept this change").click()
    expect(page.get_by_text("1 tool changed")).to_have_count(0)

    search(page, "nothing like it")
    expect(page.get_by_text("No tool matches")).to_be_visible()
    search(page, "in the shop.")
    page.locator("details", has_text="OpenAPI").get_by_text("Chat with only these").click()
    expect(page.get_by_text("Switch off at least 172")).to_be_visible()
    search(page, "PARCEL delete")
    expect(page.get_by_role("radio")).to_have_count(8)
    button(page, "Chat with only these").click()
    expect(page.locator(".controls")).to_contain_text("8/310")

    children = psutil.Process(server.process.pid).children()
    server.process.terminate()
    server.process.wait(60)
    assert not any(child.is_running() for child in children)
    assert "Traceback" not in server.log


def test_rewording_a_tool(app, page):
    page.goto(f"{app.url}/tools?tool=get_time")
    page.get_by_role("tab", name="Wording").click()
    page.get_by_label("What models are told").fill("Tell the time.")
    button(page, "Save wording").click()
    expect(detail(page)).to_contain_text("Reworded")
    assert app.sayso.tools.overrides()["get_time"].description == "Tell the time."
    button(page, "Use the source's own").click()
    expect(detail(page)).not_to_contain_text("Reworded")
    assert app.sayso.tools.overrides() == {}


@pytest.fixture
def shared(env, tmp_path):
    server = Served(env, tmp_path)
    server.env["SAYSO_PUBLIC_URL"] = server.url
    with server:
        yield server


def test_only_an_admin_changes_tools_and_rules(sayso, shared, new_page):
    sayso.rules.save('[[rule]]\ntool = "multiply"\neffect = "deny"\nwhen.a.above = 5')
    for role, tabs in [("viewer", []), ("approver", ["Try it"])]:
        page = new_page()
        page.goto(f"{shared.url}/join#{sayso.team.invite(role, role)}")
        expect(button(page, "Sign out")).to_be_visible()
        page.goto(f"{shared.url}/tools")
        expect(page.get_by_role("tab")).to_have_text(["Arguments", *tabs, "Schema", "Rules"])
        expect(button(page, "Reload")).to_have_count(0)

        page.goto(f"{shared.url}/rules")
        expect(page.get_by_text("multiply when a is above 5")).to_be_visible()
        expect(button(page, "(Save|Remove|Add a rule)")).to_have_count(0)
        expect(page.get_by_text("Dry run")).to_have_count(0)
