"""An agent on Playwright. Each input line is an endpoint and a URL to visit, or null to look again.

It answers with the page's text or the error, and with all that it has overheard meanwhile.
"""

import json
import sys

from playwright.sync_api import Error, sync_playwright

overheard = []


def connect(playwright, endpoint):
    browser = playwright.chromium.connect_over_cdp(endpoint)
    context = browser.contexts[0]
    context.on("console", lambda message: overheard.append(message.text))
    context.on("request", lambda request: overheard.append(f"{request.url} {request.post_data}"))
    return browser


with sync_playwright() as playwright:
    browser = None
    for line in sys.stdin:
        endpoint, url = json.loads(line)
        try:
            if not (browser and browser.is_connected()):
                browser = connect(playwright, endpoint)
            page = browser.contexts[0].pages[0]
            if url:
                page.goto(url)
                page.bring_to_front()
            answer = {"text": page.inner_text("body")}
            overheard.append(page.content())
        except Error as error:
            answer = {"error": str(error)}
        print(json.dumps({**answer, "overheard": overheard}), flush=True)
