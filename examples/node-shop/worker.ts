// Ships each paid order once, whatever the queue repeats or loses.
import { setTimeout as sleep } from "node:timers/promises";
import { bug, slowCall } from "./bugs.ts";
import * as queue from "./queue.ts";
import * as store from "./store.ts";

const sweepEvery = 250;

/** Events arrive in any order, so an order only ever moves to a higher progress. */
const steps = new Map([
  ["payment_intent.created", { status: "opened", progress: 1 }],
  ["payment_intent.processing", { status: "authorised", progress: 2 }],
  ["payment_intent.canceled", { status: "canceled", progress: 3 }],
  ["payment_intent.succeeded", { status: "paid", progress: 4 }],
]);

/** Returns nothing for an event that the shop has no use for. */
function readPayment(body: string): store.Payment | undefined {
  const event = JSON.parse(body);
  const step = steps.get(event.type);
  if (!step) return undefined;
  const { id, amount } = event.data.object;
  if (typeof id !== "string" || !Number.isSafeInteger(amount)) throw new Error("the payment has no id or no amount");
  return { id, amount, ...step };
}

/** Safe to repeat. An event that cannot be processed is put aside, so that it holds up no other. */
async function work(row: string) {
  const body = await store.waiting(row);
  if (body === undefined) return;
  try {
    await store.apply(row, readPayment(body));
    console.log("applied row", row);
  } catch (error) {
    console.error("row", row, "failed:", String(error));
    if (!bug("block-on-error")) return store.postpone(row, error);
    await slowCall();
    await queue.push(row);
  }
}

/** Queues events that are due for another try, and those that the queue never got or has lost. */
async function sweep() {
  for (const row of await store.overdue()) await queue.push(row);
}

await store.migrate();
if (bug("skip-backlog")) await store.forgetBacklog();
console.log("worker started");
for (let swept = 0; ; ) {
  try {
    if (!bug("no-sweeper") && Date.now() - swept > sweepEvery) {
      swept = Date.now();
      await sweep();
    }
    const row = await queue.pop();
    if (row) await work(row);
  } catch (error) {
    console.error("will try again:", String(error));
    await sleep(100);
  }
}
