"""A scripted solver for each kind of task. It reads the task and the page from what the tools return, and nothing else."""

import calendar
import datetime
import operator
import re
import time
from collections.abc import Callable

from bot import Bot, Control, Step, ToolError
from PIL import ImageColor

SOLVERS: dict[str, Callable[[Bot], None]] = {}


def solves(*tasks: str) -> Callable[[Callable[[Bot], None]], Callable[[Bot], None]]:
    def register(solver: Callable[[Bot], None]) -> Callable[[Bot], None]:
        SOLVERS.update(dict.fromkeys(tasks, solver))
        return solver

    return register


def match(bot: Bot, pattern: str) -> tuple[str, ...]:
    return next(found.groups() for line in bot.lines if (found := re.search(pattern, line)))


def quoted(bot: Bot) -> list[str]:
    return re.findall(r'"(.*?)"', bot.lines[0])


def ordinal(bot: Bot, of: str = "") -> int:
    return int(match(bot, rf"(\d+)(?:st|nd|rd|th) {of}")[0]) - 1


def click(control: Control) -> Step:
    return ("click", control.ref, None)


def submit(bot: Bot, *steps: Step) -> None:
    bot.do(*steps, click(bot.controls("button")[-1]))


def answer(bot: Bot, text: object) -> None:
    submit(bot, ("fill", bot.controls("textbox")[-1].ref, str(text)))


def after(bot: Bot, line: int, label: str) -> Step:
    return click(next(control for control in bot.controls() if control.line > line and control.label == label))


@solves("click-button", "click-link")
def _click_named(bot: Bot) -> None:
    bot.do(bot.click(quoted(bot)[0]))


@solves("click-button-sequence")
def _click_in_turn(bot: Bot) -> None:
    bot.do(bot.click("ONE"), bot.click("TWO"))


@solves("click-checkboxes", "click-checkboxes-large", "click-option")
def _check(bot: Bot) -> None:
    names = match(bot, r"Select (.*) and click")[0].split(", ")
    submit(bot, *(("check", bot.ref(name), None) for name in names if name != "nothing"))


@solves("choose-list", "click-scroll-list")
def _select(bot: Bot) -> None:
    names = match(bot, r"Select (.*) from the")[0]
    options = match(bot, r"options: (.*)")[0].split("; ")
    wanted = [names] if names in options else names.split(", ")
    submit(bot, *(("select", bot.controls()[0].ref, name) for name in wanted))


@solves("enter-text", "enter-text-dynamic", "login-user")
def _enter(bot: Bot) -> None:
    submit(bot, *bot.fill_all(quoted(bot)))


@solves("enter-password")
def _enter_twice(bot: Bot) -> None:
    submit(bot, *bot.fill_all(quoted(bot) * 2))


@solves("login-user-popup")
def _log_in_past_a_pop_up(bot: Bot) -> None:
    values = quoted(bot)
    try:
        submit(bot, *bot.fill_all(values))
    except ToolError:
        bot.read()
        bot.do(bot.click("Cancel"))
        bot.read()
        submit(bot, *bot.fill_all(values))


@solves("enter-date")
def _enter_date(bot: Bot) -> None:
    month, day, year = match(bot, r"(\d+)/(\d+)/(\d+)")
    submit(bot, ("fill", bot.controls("date")[0].ref, f"{year}-{month}-{day}"))


@solves("enter-time")
def _enter_time(bot: Bot) -> None:
    hour, minute, half = match(bot, r"(\d+):(\d+) (\w)M")
    submit(bot, ("fill", bot.controls("time")[0].ref, f"{int(hour) % 12 + 12 * (half == 'P'):02}:{minute}"))


@solves("focus-text-2")
def _focus(bot: Bot) -> None:
    bot.do(click(bot.controls("textbox")[ordinal(bot)]))


@solves("click-dialog-2")
def _answer_dialog(bot: Bot) -> None:
    label = match(bot, r'labeled "(.*)"')[0]
    bot.do(bot.click("Close" if label == "x" else label, "button"))


@solves("click-tab-2", "click-collapsible-2")
def _search_tabs(bot: Bot) -> None:
    word = quoted(bot)[0]
    for tab in bot.controls("tab"):
        if not bot.has(word, "clickable"):
            bot.do(click(tab))
            bot.read()
    bot.do(bot.click(word, "clickable"))


@solves("click-menu")
def _follow_menus(bot: Bot) -> None:
    *menus, item = match(bot, r"Select (.*)")[0].split(">")
    for menu, child in zip(menus, [*menus[1:], item], strict=False):
        bot.do(("hover", bot.ref(menu, "menuitem"), None), ("wait_for", None, f"menuitem {child}"))
        bot.read()
    bot.do(bot.click(item, "menuitem"))


@solves("click-widget")
def _click_widget(bot: Bot) -> None:
    def kind(control: Control) -> str:
        return "textarea" if "multiline" in control.states else control.role.replace("textbox", "text")

    bot.do(click(next(control for control in bot.controls() if kind(control) == quoted(bot)[0])))


@solves("copy-paste", "copy-paste-2")
def _copy(bot: Bot) -> None:
    areas = [control for control in bot.controls() if "multiline" in control.states]
    field = next(control for control in bot.controls("textbox") if control not in areas)
    submit(bot, ("fill", field.ref, areas[ordinal(bot) if len(areas) > 1 else 0].value))


def table(bot: Bot) -> dict[str, str]:
    return dict(line.split(" | ") for line in bot.lines if " | " in line)


@solves("read-table")
def _read_cell(bot: Bot) -> None:
    answer(bot, table(bot)[match(bot, r"value of (.*) into")[0]])


@solves("read-table-2")
def _read_cells(bot: Bot) -> None:
    submit(bot, *bot.fill_all(table(bot)[bot.lines[field.line - 1].rstrip(":")] for field in bot.controls("textbox")))


@solves("navigate-tree")
def _search_tree(bot: Bot) -> None:
    name = quoted(bot)[0]
    while not bot.has(name):
        bot.do(click(next(control for control in bot.controls() if "expandable" in control.label)))
        bot.read()
    bot.do(bot.click(name))


@solves("search-engine")
def _search(bot: Bot) -> None:
    page, place = divmod(ordinal(bot), 3)
    submit(bot, *bot.fill_all(quoted(bot)))
    bot.read()
    if page:
        bot.do(bot.click(str(page + 1)))
        bot.read()
    bot.do(click(bot.controls("link")[place]))


@solves("social-media")
def _act_on_post(bot: Bot) -> None:
    user, action = match(bot, r'user (\S+), click on the "(.*)" button')
    post = next(place for place, line in enumerate(bot.lines) if place and user in line.split())
    if action in ("Reply", "Retweet", "Like"):
        return bot.do(after(bot, post, f"({action.lower()})"))
    bot.do(after(bot, post, "(more)"))
    bot.read()
    return bot.do(click(next(control for control in bot.controls() if control.label.startswith(action))))


@solves("email-inbox")
def _handle_mail(bot: Bot) -> None:
    task, sender = bot.lines[0], bot.lines.index(match(bot, r"email by (\w+)")[0])
    if "trash" in task or "star" in task:
        return bot.do(after(bot, sender, "(trash)" if "trash icon" in task else "(star)"))
    is_reply = "reply to them" in task
    text = quoted(bot)[0] if is_reply else match(bot, r"email to (\w+)")[0]
    bot.do(click(next(control for control in bot.controls() if control.line == sender - 1)))
    bot.read()
    bot.do(bot.click("Reply" if is_reply else "Forward"))
    bot.read()
    return bot.do(*bot.fill_all([text]), bot.click("(send-reply)" if is_reply else "(send-forward)"))


def suggestions(bot: Bot, field: str, text: str) -> list[Control]:
    known = {control.ref for control in bot.controls()}
    bot.do(("fill", field, text))
    while not (found := [control for control in bot.controls("clickable") if control.ref not in known]):
        bot.read()
    return found


@solves("use-autocomplete")
def _complete(bot: Bot) -> None:
    start, end = [*quoted(bot), ""][:2]
    found = suggestions(bot, bot.controls("textbox")[0].ref, start)
    submit(bot, click(next(control for control in found if control.label.endswith(end))))


@solves("use-spinner")
def _spin(bot: Bot) -> None:
    number = int(match(bot, r"Select (\S+)")[0])
    submit(bot, *[click(bot.controls("button")[number < 0])] * abs(number))


@solves("use-slider")
def _slide(bot: Bot) -> None:
    handle = bot.controls("clickable")[0]
    way = int(match(bot, r"Select (\S+)")[0]) - int(bot.lines[handle.line + 1])
    submit(bot, *([("press", handle.ref, " ".join(["Right" if way > 0 else "Left"] * abs(way)))] if way else []))


def pick_date(bot: Bot, field: str, text: str) -> None:
    month, day, _ = map(int, text.split("/"))
    bot.do(("click", field, None))
    bot.read()
    way = month - list(calendar.month_name).index(match(bot, r"^(\w+) 2016$")[0])
    for _ in range(abs(way)):
        bot.do(bot.click("Next" if way > 0 else "Prev"))
        bot.read()
    bot.do(bot.click(str(day), "link"))


@solves("choose-date")
def _choose_date(bot: Bot) -> None:
    send = bot.click("Submit")
    pick_date(bot, bot.controls("textbox")[0].ref, match(bot, r"Select (\S+)")[0])
    bot.do(send)


def buy(bot: Bot, criterion: str) -> None:
    offers = [control for control in bot.controls("button") if "$" in control.label]
    times = [datetime.timedelta(hours=int(h), minutes=int(m)) for h, m in re.findall(r"(\d+)h (\d+)m", "\n".join(bot.lines))]
    prices = [int(offer.label.split("$")[1]) for offer in offers]
    measures = times if criterion in ("shortest", "longest") else prices
    best = min(measures) if criterion in ("shortest", "cheapest") else max(measures)
    bot.do(click(offers[measures.index(best)]))


@solves("book-flight")
def _book(bot: Bot) -> None:
    criterion, *places, date = match(bot, r"Book the (\w+) one-way flight from: (.*) to: (.*) on (\S+)\.")
    fields, search = bot.controls("textbox"), bot.click("Search")
    for field, place in zip(fields, places, strict=False):
        found = suggestions(bot, field.ref, place)
        bot.do(click(next(control for control in found if place in control.label)))
    pick_date(bot, fields[2].ref, date)
    bot.do(search)
    bot.read()
    buy(bot, criterion)


@solves("buy-ticket")
def _buy(bot: Bot) -> None:
    buy(bot, match(bot, r"with the (\w+)")[0])


@solves("simple-arithmetic")
def _calculate(bot: Bot) -> None:
    left, sign, right = match(bot, r"(-?\d+) (\S) (-?\d+) =")
    answer(bot, {"+": operator.add, "-": operator.sub, "x": operator.mul}[sign](int(left), int(right)))


@solves("simple-algebra")
def _solve(bot: Bot) -> None:
    left, sign, right, total = match(bot, r"(\S+) ([+-]) (\S+) = (-?\d+)")
    apply = operator.add if sign == "+" else operator.sub
    answer(bot, next(x for x in range(-999, 999) if apply(*(x if term == "x" else int(term) for term in (left, right))) == int(total)))


@solves("guess-number")
def _guess(bot: Bot) -> None:
    low, high = 0, 9
    while not bot.has("START"):
        guess = (low + high) // 2
        answer(bot, guess)
        low, high = (guess + 1, high) if "higher" in " ".join(bot.read()) else (low, guess - 1)


@solves("find-word")
def _find_word(bot: Bot) -> None:
    words = re.findall(r"\w+", bot.lines[1])
    answer(bot, words[-1 if "the last" in bot.lines[0] else ordinal(bot)])


@solves("scroll-text")
def _end_word(bot: Bot) -> None:
    answer(bot, re.findall(r"\w+", bot.controls("textbox")[0].value)[-1 if "last" in bot.lines[0] else 0])


@solves("scroll-text-2")
def _scroll(bot: Bot) -> None:
    submit(bot, ("scroll_to", bot.controls("textbox")[0].ref, match(bot, r"to the (\w+)")[0]))


@solves("multi-layouts", "multi-orderings")
def _fill_by_labels(bot: Bot) -> None:
    genre, director, year = match(bot, r"for (.*) movies directed by (.*) from year (\d+)")
    values = {"genre": genre, "director": director, "year": year, "date": year}
    labels = re.findall("genre|director|year|date", "\n".join(bot.lines[1:]).lower())
    bot.do(*bot.fill_all(dict.fromkeys(values[label] for label in labels)), click(bot.controls()[-1]))


@solves("phone-book")
def _look_up(bot: Bot) -> None:
    name, detail = match(bot, r"Find (\w+) .* their (\w+)")
    while f"## {name}" not in bot.lines:
        bot.do(bot.click(">"))
        bot.read()
    bot.do(click(bot.controls("clickable")[["phone", "email", "address"].index(detail)]))


@solves("order-food")
def _order(bot: Bot) -> None:
    if "each item" in bot.lines[0]:
        lines = [bot.lines.index(dish) for dish in match(bot, r"item: (.*)")[0].split(", ")]
    else:
        count, kind = match(bot, r"Order (\d+) items that are (.*)")
        lines = [next(place for place, line in enumerate(bot.lines) if f'image "{kind}"' in line)] * int(count)
    submit(bot, *(after(bot, line, "+") for line in lines))


@solves("ascending-numbers")
def _ascend(bot: Bot) -> None:
    # The first click puts blank squares in the places of the numbers.
    for place in [place_of(bot, str(number)) for number in range(1, 6)]:
        bot.call("computer", action="left_click", coordinate=place)


@solves("grid-coordinate")
def _click_point(bot: Bot) -> None:
    bot.do(bot.click(f"({match(bot, r'coordinate (.*)[.]')[0]})"))


@solves("odd-or-even")
def _sort_numbers(bot: Bot) -> None:
    buttons = bot.controls("button")
    pairs = zip(buttons[0:-1:2], buttons[1::2], strict=True)
    submit(bot, *(click(odd if int(bot.lines[odd.line + 1]) % 2 else even) for odd, even in pairs))


@solves("form-sequence-2")
def _fill_in_order(bot: Bot) -> None:
    radio, field = bot.controls("radio")[ordinal(bot, "radio")], bot.controls("textbox")[ordinal(bot, "textbox")]
    submit(bot, ("check", radio.ref, None), ("fill", field.ref, quoted(bot)[0]))


@solves("text-transform")
def _transcribe(bot: Bot) -> None:
    answer(bot, bot.lines[1].replace(" ", ""))


@solves("click-pie")
def _use_pie(bot: Bot) -> None:
    bot.do(bot.click("+"), bot.click(quoted(bot)[0]))


@solves("terminal")
def _use_terminal(bot: Bot) -> None:
    ending = re.search(r"extension (\.\S+)", bot.lines[0])
    bot.do(click(bot.controls("clickable")[0]))
    bot.call("computer", action="type", text="ls\n")
    while not (listed := re.search(r"\$ ls (.*?) user\$", " ".join(bot.read()))):
        time.sleep(0.05)
    name = next(name for name in listed[1].split() if (name.endswith(ending[1]) if ending else "." not in name))
    bot.call("computer", action="type", text=f"rm {name}\n")


def place_of(bot: Bot, label: str) -> list[int]:
    bot.do(("hover", bot.ref(label), None))
    return [int(axis) for axis in re.findall(r"\d+", bot.call("computer", action="cursor_position")[0]["text"])]


@solves("drag-box")
def _drag(bot: Bot) -> None:
    # The small box may hide the middle of the large one, so it is first put in a corner.
    x, y = place_of(bot, "s")
    bot.call("computer", action="left_click_drag", start_coordinate=[x, y], coordinate=[5 if x > 70 else 135, y])
    bot.call("computer", action="left_click_drag", start_coordinate=place_of(bot, "s"), coordinate=place_of(bot, "L"))
    submit(bot)


@solves("click-color")
def _click_colour(bot: Bot) -> None:
    picture, named = bot.screenshot(), re.search(r"Click on the (\w+) colored", bot.lines[0])
    colour = ImageColor.getrgb(named[1]) if named else picture.getpixel(tuple(place_of(bot, "(query-color)")))
    task_end = max(y for y in range(picture.height // 2) if picture.getpixel((1, y)) == ImageColor.getrgb("yellow"))
    below_task = ((x, y) for y in range(task_end + 1, task_end + 140) for x in range(140))
    points = [point for point in below_task if picture.getpixel(point) == colour]
    bot.call("computer", action="left_click", coordinate=[sum(axis) // len(axis) for axis in zip(*points, strict=True)])
