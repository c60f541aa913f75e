// The part of the bundle that runs in DSH's page: the pane in a frame, in the sidebar and beside the chat.

/** @type {any} */ (window).__ModuleLoader__.load({
  id: "botscreen-dsh",
  factory(/** @type {(name: string) => any} */ load) {
    const { createElement: element, useEffect, useState } = load("react");
    const ID = "botscreen";
    const title = () => (document.documentElement.lang.startsWith("zh") ? "机器人" : "Bots");

    function Icon() {
      const look = { width: 18, height: 18, viewBox: "0 0 20 20", fill: "none", stroke: "currentColor" };
      const d =
        "M4 3.5h12A1.5 1.5 0 0 1 17.5 5v7.5A1.5 1.5 0 0 1 16 14H4a1.5 1.5 0 0 1-1.5-1.5V5A1.5 1.5 0 0 1 4 3.5zM7 17h6";
      return element("svg", { ...look, strokeWidth: 1.5, strokeLinecap: "round" }, element("path", { d }));
    }

    function Pane() {
      const [{ url, error }, setAnswer] = useState({});
      useEffect(() => {
        fetch("api/botscreen/pane", { method: "POST", body: location.origin })
          .then((response) => response.json())
          .then(setAnswer, (failure) => setAnswer({ error: String(failure) }));
      }, []);
      if (!url) return element("p", { role: "status", style: { padding: 24 } }, error ?? "…");
      const style = { display: "block", width: "100%", height: "100%", border: 0 };
      return element("iframe", {
        src: url,
        title: title(),
        allow: "clipboard-read; clipboard-write; fullscreen",
        style,
      });
    }

    return {
      inject: ["slots"],
      apply(/** @type {any} */ ctx) {
        /** @type {(name: string, options: object, component: Function) => void} */
        const fill = (name, options, component) =>
          ctx.slots.inject(name, () => ctx.slots.register({ name, ...options }, component));
        fill("sidebar.panellist", { id: ID, order: 50, label: title }, Icon);
        fill("main", { key: ID }, Pane);
        fill("sidebar.right.pane.tab", { key: ID }, Pane);
        ctx.inject(["sidebarRightTabs"], (/** @type {any} */ scope) => {
          const guide = [{ id: ID, order: 50, title, description: () => "botscreen" }];
          scope.effect(() => scope.sidebarRightTabs.register({ id: ID, kind: ID, title, guide }));
        });
      },
    };
  },
});
