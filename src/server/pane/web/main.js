// Puts the pane together, and shows the view that the address names. State lives in Rpc and Bots; every
// change redraws from it.

import { drawBanners, title } from "./banners.js";
import { Bots } from "./bots.js";
import { readLink, saveToken } from "./credentials.js";
import { byId, element, message, secretForm, update } from "./dom.js";
import { DshPage } from "./dsh/page.js";
import { Overview } from "./overview.js";
import { BotPage } from "./page.js";
import { Rpc } from "./rpc.js";
import { brand } from "./toolbar.js";
import { language, words } from "./words/index.js";

const { token } = readLink();
const rpc = new Rpc(token);
const bots = new Bots(rpc, draw);
/** @type {Overview | BotPage | DshPage | null} */
let view = null;

function draw() {
  const address = new URLSearchParams(location.hash.slice(1));
  const isDsh = address.has("dsh") && !bots.link;
  const asked = isDsh ? undefined : address.get("profile")?.trim().toLowerCase();
  const only = bots.all.length === 1 && !isDsh && (!asked || bots.link) ? bots.all[0] : undefined;
  const bot = only ?? bots.all.find(({ profile }) => profile === asked);
  const isReady = rpc.state !== "refused" && bots.all.length > 0 && (bot || !asked);

  if (!isReady || !view || view.bot !== bot || view instanceof DshPage !== isDsh) {
    const wasShown = view !== null;
    view?.close();
    if (!isReady) view = null;
    else if (bot) view = new BotPage(rpc, bots, bot, draw);
    else view = isDsh ? new DshPage(rpc) : new Overview(rpc, bots);
    if (view) byId("view").replaceChildren(view.root);
    // As a new page would, so that a keyboard starts again from the top.
    if (view && wasShown) view.root.focus();
  }
  if (view) view.draw();
  else drawObstacle(asked);
  drawBanners(rpc, bots, bot);
  document.title = title(bots, bot);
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
    const form = secretForm(words.token, words.signIn, (typed) => {
      saveToken(typed.trim());
      location.reload();
    });
    return [...message(words.signIn, token !== null && words.tokenWrong, words.tokenDetail), form];
  }
  if (!asked || bots.all.length === 0) return message(words.connecting);
  return [...message(words.noSuchBot(asked)), element("a", { href: "#", className: "button primary" }, words.allBots)];
}

document.documentElement.lang = language;
draw();
window.addEventListener("hashchange", () => {
  // Another link pasted into this tab changes only the fragment.
  if (readLink().token === token) draw();
  else location.reload();
});
