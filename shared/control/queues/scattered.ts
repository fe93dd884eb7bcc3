// Keeps count of the deferred and expired messages that lie among the others, beyond the head too.
import { sum } from '../../model/numbers.js';
import { LARGEST_PEEK } from '../../model/queue.js';
import type { Browser } from './browser.js';
import { SPARE_MESSAGES, type Head } from './head.js';
import type { Scattered } from './notes.js';
import { beyond, extended, isUnreceivable, totalOf } from './tally.js';

const PAGES_PER_TICK = 4;
/** Bounds the cache. */
const MOST_TALLIES = 64;

/** What the head showed takes the place of what was known of those sequence numbers. */
export function withHead(known: Scattered | undefined, { messages, passed, whole }: Head): Scattered {
  const to = whole ? Infinity : (passed.at(-1)?.sequence ?? -1);
  const inHead = extended(undefined, messages);
  const tallies = [...(inHead ? [inHead] : []), ...beyond(known?.tallies ?? [], to, passed)];
  // The first that are seen may be the edge of many.
  if (whole || (inHead && !known?.tallies.length)) return { tallies };
  return { ...known, tallies };
}

/**
 * Pages on from the head, over as many ticks as it takes. Only a message that was received can be deferred, so the
 * sweep ends once it is well past the `slots` messages that may be in hand, and a page has shown none. It also ends with
 * the `counted` messages, as on a busy queue no page is ever empty.
 */
export async function sweep(
  browser: Browser,
  known: Scattered,
  head: Head,
  { counted, slots, nowMs }: { counted: number; slots: number; nowMs: number },
): Promise<Scattered> {
  const afterHead = (head.passed.at(-1)?.sequence ?? -1) + 1;
  let { tallies } = known;
  let expected = counted - head.messages.length - totalOf(head.run);
  let { from, active } =
    known.sweep && known.sweep.from > afterHead
      ? known.sweep
      : { from: afterHead, active: sum(head.messages, (message) => Number(!isUnreceivable(message))) };
  for (let pages = 0; pages < PAGES_PER_TICK; pages++) {
    // A tally can only be replaced from its start.
    from = Math.min(from, tallies.find(({ to }) => to >= from)?.from ?? from);
    // A peek waits for all the credits that it asks for, so pages are as long as the count suggests, and double beyond it.
    const page = await browser.page(from, Math.abs(expected) + SPARE_MESSAGES);
    if (!page) break;
    expected -= page.messages.length;
    const before = tallies.filter(({ to }) => to < from);
    const found = extended(undefined, page.messages);
    const after = beyond(tallies.slice(before.length), page.last?.sequence ?? Infinity, page.messages);
    tallies = [...before, ...(found ? [found] : []), ...after].slice(0, MOST_TALLIES);
    active += sum(page.messages, (message) => Number(!isUnreceivable(message)));
    const past = after.length === 0 && ((page.short && expected <= 0) || (!found && active > slots + LARGEST_PEEK));
    if (!page.last || past || before.length >= MOST_TALLIES) return { tallies, sweptMs: nowMs };
    from = page.last.sequence + 1;
  }
  return { ...known, tallies, sweep: { from, active } };
}
