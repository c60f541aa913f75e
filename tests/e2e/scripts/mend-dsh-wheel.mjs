// A plugin that copies two packages out of DSH's executable into the profile, and exits. In the wheel, one of
// them cannot find the other, and without both the web page does not boot.

import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";

function find(modules, name) {
  if (existsSync(`${modules}/${name}`)) return `${modules}/${name}`;
  const inner = existsSync(modules) ? readdirSync(modules) : [];
  return inner.map((other) => find(`${modules}/${other}/node_modules/@deepseek-ai`, name)).find(Boolean);
}

function copy(from, to) {
  if (!statSync(from).isDirectory()) return writeFileSync(to, readFileSync(from));
  mkdirSync(to, { recursive: true });
  for (const name of readdirSync(from)) copy(`${from}/${name}`, `${to}/${name}`);
}

for (const name of ["dsh-host-directory-picker", "dsh-api-workspace-controller"]) {
  const from = find("/snapshot/node/node_modules/@deepseek-ai", name);
  copy(from, `${process.env.DSH_HOME}/profiles/web/node_modules/@deepseek-ai/${name}`);
}
process.exit(0);
