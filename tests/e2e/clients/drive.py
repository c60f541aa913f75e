"""Drives one page with the DevTools client that is named first. Each input line is a call, and each output line its outcome."""

import asyncio
import json
import subprocess
import sys
from urllib.parse import urlsplit

NAME, ENDPOINT = sys.argv[1:]
ADDRESS = urlsplit(ENDPOINT)


class Selenium:
    async def attach(self):
        from selenium import webdriver

        options = webdriver.ChromeOptions()
        options.debugger_address = ADDRESS.netloc
        self.driver = webdriver.Chrome(options, webdriver.ChromeService("/usr/bin/chromedriver"))

    async def open(self, url):
        self.driver.get(url)

    async def look(self):
        return [self.driver.find_element("tag name", "h1").text, self.driver.current_url]

    async def fill(self, text):
        field = self.driver.find_element("tag name", "textarea")
        field.send_keys(text)
        return field.get_property("value")

    async def detach(self):
        self.driver.quit()


class Nodriver:
    async def attach(self):
        import nodriver

        self.browser = await nodriver.start(host=ADDRESS.hostname, port=ADDRESS.port)

    async def open(self, url):
        self.tab = await self.browser.get(url)

    async def look(self):
        return [(await self.tab.select("h1")).text, await self.tab.evaluate("location.href")]

    async def fill(self, text):
        await (await self.tab.select("textarea")).send_keys(text)
        return await self.tab.evaluate("document.querySelector('textarea').value")

    async def detach(self):
        self.browser.stop()


class BrowserUse:
    async def attach(self):
        from browser_use import BrowserSession

        self.session = BrowserSession(cdp_url=ENDPOINT)
        await self.session.start()

    async def open(self, url):
        await self.session.navigate_to(url)

    async def look(self):
        state = await self.session.get_browser_state_summary(include_screenshot=False)
        return [state.dom_state.llm_representation().splitlines()[0], state.url]

    async def fill(self, text):
        page = await self.session.get_current_page()
        await (await page.get_elements_by_css_selector("textarea"))[0].fill(text)
        return await page.evaluate("() => document.querySelector('textarea').value")

    async def detach(self):
        await self.session.stop()


class Pyppeteer:
    async def attach(self):
        import pyppeteer

        self.browser = await pyppeteer.connect(browserURL=ENDPOINT, defaultViewport=None)
        self.page = (await self.browser.pages())[0]

    async def open(self, url):
        await self.page.goto(url)

    async def look(self):
        return [await self.page.Jeval("h1", "(heading) => heading.textContent"), self.page.url]

    async def fill(self, text):
        await self.page.type("textarea", text)
        return await self.page.Jeval("textarea", "(field) => field.value")

    async def detach(self):
        await self.browser.disconnect()


class Playwright:
    async def attach(self):
        from playwright.async_api import async_playwright

        self.browser = await (await async_playwright().start()).chromium.connect_over_cdp(ENDPOINT)
        self.page = self.browser.contexts[0].pages[0]

    async def open(self, url):
        await self.page.goto(url)

    async def look(self):
        return [await self.page.inner_text("h1"), self.page.url]

    async def fill(self, text):
        await self.page.fill("textarea", text)
        return await self.page.input_value("textarea")

    async def detach(self):
        await self.browser.close()


class AgentBrowser:
    def run(self, *words):
        done = subprocess.run(["agent-browser", "--cdp", ENDPOINT, *words], capture_output=True, text=True, check=False)
        if done.returncode:
            raise RuntimeError(done.stderr)
        return done.stdout.strip()

    async def attach(self):
        self.run("get", "url")

    async def open(self, url):
        self.run("open", url)

    async def look(self):
        return [self.run("get", "text", "h1"), self.run("get", "url")]

    async def fill(self, text):
        self.run("fill", "textarea", text)
        return self.run("get", "value", "textarea")

    async def detach(self):
        self.run("close")


async def main():
    client, answers = globals()[NAME](), sys.stdout
    sys.stdout = sys.stderr
    while line := await asyncio.to_thread(sys.stdin.readline):
        seconds, method, *arguments = json.loads(line)
        try:
            outcome = {"result": await asyncio.wait_for(getattr(client, method)(*arguments), seconds)}
        except Exception as error:  # noqa: BLE001
            outcome = {"error": repr(error)}
        print(json.dumps(outcome), file=answers, flush=True)


asyncio.run(main())
