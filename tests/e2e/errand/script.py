import subprocess

from playwright.sync_api import sync_playwright

USERS = "http://127.0.0.1:8003/admin/auth/user/"
endpoint = subprocess.check_output(["botscreen", "browser", "endpoint"], text=True).strip()

with sync_playwright() as playwright:
    page = playwright.chromium.connect_over_cdp(endpoint).contexts[0].pages[0]
    page.goto(USERS)
    if "/login/" in page.url:
        subprocess.run(["botscreen", "ask", "Sign in to the admin site", "--wait"], check=True)
    page.check("#action-toggle")
    page.select_option("[name=action]", "export")
    with page.expect_download() as download:
        page.click("[name=index]")
    download.value.save_as("report.csv")
