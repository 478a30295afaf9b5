import { UsageError } from "../util/errors.ts";

const WHOLE = { index: 1, count: 1 };

/**
 * The ids that shard `index` of `count` runs, counted from 1, in their given order. Sorted ids are dealt out in turn,
 * so sizes differ by one at most, and the slow scenarios of one suite are spread over all shards.
 */
export function shardOf(ids: readonly string[], { index, count } = WHOLE): string[] {
  if (!Number.isSafeInteger(index) || !Number.isSafeInteger(count) || index < 1 || index > count) {
    throw new UsageError(`there is no shard ${index}/${count}: expected I/N, with I from 1 to N`);
  }
  const own = new Set([...new Set(ids)].sort().filter((_, position) => position % count === index - 1));
  return ids.filter((id) => own.has(id));
}
