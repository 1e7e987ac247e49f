// Verifies a Stripe event, stores it, queues it, and only then acknowledges it.
import { createServer, type IncomingMessage } from "node:http";
import Stripe from "stripe";
import { bug, slowCall } from "./bugs.ts";
import * as queue from "./queue.ts";
import * as store from "./store.ts";

const maxBody = 1 << 20;
const secret = process.env.STRIPE_WEBHOOK_SECRET ?? "";
if (!secret) throw new Error("STRIPE_WEBHOOK_SECRET is not set");

let inFlight = 0;

async function verify(request: IncomingMessage) {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request) {
    if ((size += chunk.length) > maxBody) throw new Error("the body is too large");
    chunks.push(chunk);
  }
  const body = Buffer.concat(chunks).toString();
  const signature = request.headers["stripe-signature"] ?? "";
  const event: { id: string } = bug("no-verify")
    ? JSON.parse(body)
    : Stripe.webhooks.constructEvent(body, signature, secret, bug("no-timestamp") ? Infinity : 300);
  return { id: event.id, body };
}

/** Fails only if the event is not safely stored. */
async function accept({ id, body }: { id: string; body: string }) {
  const row = await store.add(id, body);
  console.log(row ? "stored" : "already stored", id);
  if (row) await queue.push(row).catch((error) => console.error("not queued", id, String(error)));
}

/** Returns the status of the reply. */
async function receive(request: IncomingMessage): Promise<number> {
  if (request.method !== "POST" || request.url !== "/webhooks/stripe") return 404;
  const event = await verify(request).catch((error) => console.error("refused:", String(error).split("\n")[0]));
  if (!event) return 400;

  if (bug("ack-first")) {
    slowCall().then(() => accept(event)).catch(console.error);
    return 200;
  }
  if (bug("shed-load")) {
    if (inFlight >= 10) return 200;
    inFlight++;
    await slowCall();
    inFlight--;
  }
  try {
    await accept(event);
  } catch (error) {
    console.error("not stored", event.id, String(error));
    if (!bug("swallow-errors")) return 503;
  }
  return bug("wrong-reply") ? 302 : 200;
}

await store.migrate();
createServer(async (request, response) => {
  response.writeHead(await receive(request)).end();
}).listen(Number(process.env.PORT ?? 8700), "127.0.0.1");
