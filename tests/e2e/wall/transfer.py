"""Saves a download and uploads two files through Playwright. Prints what the page has read of each, or the error."""

import json
import sys

from playwright.sync_api import Error, sync_playwright

with sync_playwright() as playwright:
    page = playwright.chromium.connect_over_cdp(sys.argv[1], is_local=True).contexts[0].pages[0]
    page.goto(f"{sys.argv[2]}/notes")
    page.set_content("<a href='data:,text' download>Bill</a><input type=file>")
    with page.expect_download() as download:
        page.click("a")
    download.value.save_as("/tmp/home/saved")
    seen = {}
    for path in ["/tmp/home/papers/letter", "/tmp/home/diary"]:
        try:
            page.set_input_files("input", path)
            seen[path] = page.evaluate("document.querySelector('input').files[0].text()")
        except Error as error:
            seen[path] = str(error)
    print(json.dumps(seen))
