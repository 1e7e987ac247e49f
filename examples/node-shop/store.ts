// The shop's PostgreSQL store: events as they arrived, and what they did.
import pg from "pg";
import { bug, slowCall } from "./bugs.ts";

export type Payment = { id: string; status: string; progress: number; amount: number };

const maxAttempts = 5;

const pool = new pg.Pool({ connectionString: process.env.DATABASE_URL, connectionTimeoutMillis: 5000, max: 4 });
// A connection can break at any time. The query that uses it fails, and the pool makes another.
pool.on("error", (error) => console.error("PostgreSQL:", error.message));
pool.on("connect", (client) => client.on("error", () => {}));

/** Shipments have no unique key on purpose: a second one stays there to be counted. */
export async function migrate() {
  await pool.query(`
    select pg_advisory_xact_lock(1);
    create table if not exists events (
      id bigserial primary key,
      dedupe_key text unique,
      event_id text not null,
      body text not null,
      state text not null default 'waiting', -- or done, or dead
      attempts integer not null default 0,
      last_error text,
      due_at timestamptz not null default now()
    );
    create table if not exists orders (payment_id text primary key, status text not null, progress integer not null);
    create table if not exists shipments (id bigserial primary key, payment_id text not null, amount bigint not null)`);
}

/** Only for the memory-dedupe bug. */
const seen = new Set<string>();

/** Stores an event once, and returns its row if it is new. The unique key settles a race between copies. */
export async function add(eventId: string, body: string): Promise<string | undefined> {
  if (bug("check-then-insert")) {
    if ((await pool.query("select from events where event_id = $1", [eventId])).rowCount) return undefined;
    await slowCall();
  }
  if (bug("memory-dedupe")) {
    if (seen.has(eventId)) return undefined;
    seen.add(eventId);
  }
  const key = bug("no-dedupe") || bug("check-then-insert") || bug("memory-dedupe") ? null : eventId;
  const { rows } = await pool.query(
    "insert into events (dedupe_key, event_id, body) values ($1, $2, $3) on conflict do nothing returning id",
    [key, eventId, body],
  );
  return rows[0]?.id;
}

/** Returns the event's body, if it is due to be worked on. */
export async function waiting(row: string): Promise<string | undefined> {
  const { rows } = await pool.query("select body from events where id = $1 and state = 'waiting' and due_at <= now()", [row]);
  return rows[0]?.body;
}

/** Makes an event take effect and marks it done in one transaction, so a crash leaves both or neither. */
export async function apply(row: string, payment: Payment | undefined) {
  const markDone = "update events set state = 'done' where id = $1 and state = 'waiting'";
  const client = await pool.connect();
  try {
    await client.query("begin");
    const claimed = bug("split-commit") || (await client.query(markDone, [row])).rowCount === 1;
    if (claimed && payment) {
      await client.query(
        `insert into orders values ($1, $2, $3) on conflict (payment_id) do update
         set status = excluded.status, progress = excluded.progress where excluded.progress > orders.progress or $4`,
        [payment.id, payment.status, payment.progress, bug("last-write-wins")],
      );
      if (payment.status === "paid") {
        await client.query("insert into shipments (payment_id, amount) values ($1, $2)", [payment.id, payment.amount]);
      }
    }
    await client.query("commit");
    client.release();
  } catch (error) {
    client.release(true); // closing the connection rolls back
    throw error;
  }
  if (bug("split-commit")) {
    await slowCall();
    await pool.query(markDone, [row]);
  }
}

/** Records a failure and doubles the wait. After the last try the event is a dead letter. */
export async function postpone(row: string, cause: unknown) {
  await pool.query(
    `update events set attempts = attempts + 1, last_error = $2, due_at = now() + (1 << attempts) * interval '1 second',
       state = case when attempts + 1 < $3 then 'waiting' else 'dead' end
     where id = $1 and state = 'waiting'`,
    [row, String(cause), maxAttempts],
  );
}

/** Returns the rows that should have been worked on by now. */
export async function overdue(): Promise<string[]> {
  const { rows } = await pool.query(
    "select id from events where state = 'waiting' and due_at < now() - interval '250 ms' order by due_at limit 100",
  );
  return rows.map((row) => row.id);
}

export async function forgetBacklog() {
  await pool.query("update events set state = 'done' where state = 'waiting'");
}
