// Classic mistakes, switched on by naming them in SHOP_BUGS.
import { setTimeout as sleep } from "node:timers/promises";

const known = [
  "wrong-reply",
  "swallow-errors",
  "no-dedupe",
  "skip-backlog",
  "no-verify",
  "no-sweeper",
  "check-then-insert",
  "ack-first",
  "split-commit",
  "memory-dedupe",
  "last-write-wins",
  "no-timestamp",
  "block-on-error",
  "shed-load",
] as const;

const chosen = (process.env.SHOP_BUGS ?? "").split(/[\s,]+/).filter(Boolean);
for (const name of chosen) {
  if (!known.some((bug) => bug === name)) throw new Error(`SHOP_BUGS names an unknown bug, "${name}"`);
}

export const bug = (name: (typeof known)[number]) => chosen.includes(name);

/** Stands for the call to another service that sits in the gap a bug leaves open. */
export const slowCall = () => sleep(300);
