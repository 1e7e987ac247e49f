// The Redis queue that tells the worker which rows of the store to work on.
// It may lose a job: the worker's sweep queues whatever is left waiting.
import { Redis } from "ioredis";

const key = process.env.QUEUE_NAME ?? "shop:jobs";

// A command fails soon when Redis is away, instead of waiting in memory.
const redis = new Redis(process.env.REDIS_URL ?? "redis://127.0.0.1:6379", {
  maxRetriesPerRequest: 0,
  commandTimeout: 2000,
  retryStrategy: () => 100,
});
redis.on("error", (error) => console.error("Redis:", error.message));

/** A row that is already queued stays in its place. */
export async function push(row: string) {
  await redis.zadd(key, row, row);
}

/** Returns the oldest job, after a short wait for one. */
export async function pop(): Promise<string | undefined> {
  return (await redis.bzpopmin(key, 0.25))?.[1];
}
