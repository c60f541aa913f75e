// For the type checker, which has no types of Node's own to hand.

declare module "node:*";
declare const process: { env: Record<string, string | undefined> };
