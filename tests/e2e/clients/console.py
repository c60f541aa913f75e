"""Runs each input line, a JSON string of Python, with Playwright attached. It answers with the value of the last expression."""

import ast
import json
import sys

from playwright.sync_api import Error, sync_playwright

with sync_playwright() as playwright:
    names = {"playwright": playwright}
    for line in sys.stdin:
        *statements, last = ast.parse(json.loads(line)).body
        try:
            exec(compile(ast.Module(statements, []), "line", "exec"), names)  # noqa: S102
            value = eval(compile(ast.Expression(last.value), "line", "eval"), names)
        except Error as error:
            value = f"failed: {error}"
        print(json.dumps(value, default=repr), flush=True)
