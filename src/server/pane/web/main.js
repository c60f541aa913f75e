// Puts the pane together. State lives in Rpc, Screen and Install; every change redraws from it.

import { drawCard } from "./card.js";
import { readLink } from "./credentials.js";
import { byId } from "./dom.js";
import { Install } from "./install.js";
import { Rpc } from "./rpc.js";
import { Screen } from "./screen.js";
import { drawToolbar } from "./toolbar.js";

const { token, profile } = readLink();
const rpc = new Rpc(token);
const screen = new Screen(rpc, profile, byId("screen"), draw);
const install = new Install(rpc, screen, draw);

function draw() {
  drawToolbar(screen, rpc.state === "open");
  drawCard(rpc, screen, install);
  byId("stage").classList.toggle("live", screen.live);
  byId("stage").classList.toggle("in-control", screen.live && screen.holder === "you");
}

draw();
// Another link pasted into this tab changes only the fragment.
window.addEventListener("hashchange", () => location.reload());
