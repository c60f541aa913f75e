// What an exported timeline runs. Its entries and pictures are in the same file.

import { byId, element } from "../dom.js";
import { language, words } from "../words/index.js";
import { Player } from "./player.js";

/** @import { Moment } from "../types.js" */

/** @type {{name: string, moments: Moment[], has_pictures: boolean}} */
const exported = JSON.parse(byId("data").textContent);
const player = new Player({
  read: async (before = Number.POSITIVE_INFINITY, limit) => ({
    moments: exported.moments.filter(({ at }) => at < before).slice(-limit),
    requests: exported.moments.filter(({ kind }) => kind === "request"),
    is_recording: true,
  }),
  picture: async (name) => {
    const jpeg = document.getElementById(name)?.textContent;
    return jpeg ? `data:image/jpeg;base64,${jpeg}` : null;
  },
});
player.root.classList.toggle("no-pictures", !exported.has_pictures);
document.documentElement.lang = language;
document.title = `${exported.name} · ${words.timeline.title}`;
byId("bar").append(element("h1", {}, document.title));
byId("view").append(player.root);
player.reset();
