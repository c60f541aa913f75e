// Puts the pane together, and shows the view that the address names. State lives in Rpc and Bots; every
// change redraws from it.

import { drawBanners, title } from "./banners.js";
import { Bots } from "./bots.js";
import { readLink, saveToken, takeFromAddress } from "./credentials.js";
import { looksLikeCode, pair } from "./devices/pairing.js";
import { byId, element, message, secretForm, update } from "./dom.js";
import { DshPage } from "./dsh/page.js";
import { SettingsPage } from "./manage/page.js";
import { notify } from "./notifications.js";
import { Overview } from "./overview.js";
import { BotPage } from "./page.js";
import { Rpc } from "./rpc.js";
import { TimelinePage } from "./timeline/page.js";
import { brand } from "./toolbar.js";
import { language, words } from "./words/index.js";

const code = takeFromAddress("pair");
const hasFailedToPair = code !== null && !(await pair(code));
const { token } = readLink();
const rpc = new Rpc(token);
const bots = new Bots(rpc, draw);
/** @type {Overview | BotPage | DshPage | TimelinePage | SettingsPage | null} */
let view = null;
/** Which kind of page that is. */
let shownPage = "";

function draw() {
  const address = new URLSearchParams(location.hash.slice(1));
  const isDsh = address.has("dsh") && !bots.link;
  const asked = isDsh ? undefined : address.get("profile")?.trim().toLowerCase();
  const only = bots.all.length === 1 && !isDsh && (!asked || bots.link) ? bots.all[0] : undefined;
  const bot = only ?? bots.all.find(({ profile }) => profile === asked);
  const isReady = rpc.state !== "refused" && bots.all.length > 0 && (bot || !asked);
  const page = isDsh ? "dsh" : (bot && !bots.link && address.get("view")) || "";

  if (!isReady || !view || view.bot !== bot || page !== shownPage) {
    shownPage = page;
    const wasShown = view !== null;
    view?.close();
    if (!isReady) view = null;
    else if (bot && page === "timeline") view = new TimelinePage(bot);
    else if (bot && page === "settings") view = new SettingsPage(bots, bot);
    else if (bot) view = new BotPage(rpc, bots, bot, draw);
    else view = isDsh ? new DshPage(rpc) : new Overview(rpc, bots);
    if (view) byId("view").replaceChildren(view.root);
    // As a new page would, so that a keyboard starts again from the top.
    if (view && wasShown) view.root.focus();
  }
  if (view) view.draw();
  else drawObstacle(asked);
  drawBanners(rpc, bots, bot, view instanceof BotPage);
  document.title = title(bots, bot);
  notify(bots.all);
}

/** @param {string | undefined} asked */
function drawObstacle(asked) {
  update(byId("bar"), brand());
  update(byId("view"), [element("section", { className: "card" }, ...obstacle(asked))]);
  if (!byId("view").contains(document.activeElement)) byId("view").querySelector("input")?.focus();
}

/**
 * @param {string | undefined} asked
 * @returns {HTMLElement[]}
 */
function obstacle(asked) {
  if (rpc.state === "refused" && token?.startsWith("link")) return message(words.linkEnded, words.linkEndedDetail);
  if (rpc.state === "refused") {
    const form = secretForm(words.token, words.signIn, async (typed) => {
      if (!(looksLikeCode(typed) && (await pair(typed)))) saveToken(typed.trim());
      location.reload();
    });
    const refusal = token?.startsWith("device1.") ? words.deviceRevoked : token !== null && words.tokenWrong;
    return [...message(words.signIn, hasFailedToPair ? words.codeWrong : refusal, words.tokenDetail), form];
  }
  if (!asked || bots.all.length === 0) return message(words.connecting);
  return [...message(words.noSuchBot(asked)), element("a", { href: "#", className: "button primary" }, words.allBots)];
}

/** On iOS a keyboard covers the page and does not shrink it, so the page shrinks itself. */
function avoidKeyboard() {
  const { height, scale } = visualViewport ?? { height: innerHeight, scale: 1 };
  const isCovered = height * scale < innerHeight - 1;
  document.body.style.height = isCovered ? `${height * scale}px` : "";
  if (isCovered && scale === 1) scrollTo(0, 0);
}

for (const type of ["resize", "scroll"]) visualViewport?.addEventListener(type, avoidKeyboard);
document.documentElement.lang = language;
draw();
window.addEventListener("hashchange", () => {
  // Another link pasted into this tab changes only the fragment.
  const hasCredential = /[#&](token|pair)=/.test(location.hash);
  if (!hasCredential || (!location.hash.includes("pair=") && readLink().token === token)) draw();
  else location.reload();
});
