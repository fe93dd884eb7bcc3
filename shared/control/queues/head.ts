// Finds the oldest messages that matter: those after the leading run of deferred and expired ones.
import { LARGEST_PEEK, type PeekedMessage } from '../../model/queue.js';
import type { Browser } from './browser.js';
import type { LeadingRun } from './notes.js';
import { capped, extended, isUnreceivable, totalOf } from './tally.js';

/** Asked for beyond what the count promises, so that one peek can show that there is no more. */
export const SPARE_MESSAGES = 8;
const RECOUNT_PAGES_PER_TICK = 2;

export interface Head {
  messages: readonly PeekedMessage[];
  run: LeadingRun | undefined;
  /** All that was peeked on the way, new members of the run included. */
  passed: readonly PeekedMessage[];
  /** Nothing comes after `messages`. */
  whole: boolean;
}

export interface HeadRequest {
  wanted: number;
  /** Active and scheduled messages, by the count. */
  counted: number;
  /** Whether the count can be trusted to cover all that a peek shows. */
  countsAll: boolean;
  nowMs: number;
}

export async function readHead(browser: Browser, known: LeadingRun | undefined, request: HeadRequest): Promise<Head> {
  const { wanted, counted, countsAll, nowMs } = request;
  let run = known && (await stillLeading(browser, known));
  let messages: readonly PeekedMessage[] = [];
  let passed: readonly PeekedMessage[] = [];
  let from = run ? run.to + 1 : 0;
  let expected = Math.max(0, counted - totalOf(run));
  let limit = Math.min(wanted, expected + SPARE_MESSAGES);
  for (let page; limit > 0 && (page = await browser.page(from, limit));) {
    if (!page.last) return { messages, run, passed, whole: true };
    from = page.last.sequence + 1;
    expected -= page.messages.length;
    passed = passed.concat(page.messages);
    const leading = messages.length > 0 ? [] : leadingOf(page.messages);
    const longer = leading.length > 0 && extended(run, leading);
    if (longer) run = { checkedMs: nowMs, ...run, ...longer };
    messages = messages.concat(page.messages.slice(leading.length));
    // An earlier tick's run may have shrunk since, and then the count proves nothing.
    if (page.short && expected <= 0 && countsAll && !known) return { messages, run, passed, whole: true };
    const room = messages.length > 0 ? wanted - messages.length : LARGEST_PEEK;
    limit = page.short || expected > 0 ? Math.min(room, Math.max(0, expected) + SPARE_MESSAGES) : room;
  }
  return { messages, run, passed, whole: false };
}

/** Each partition has its own numbers, so there is no paging: one peek shows the front of one partition. */
export async function readPartition(browser: Browser, { wanted, counted, countsAll }: HeadRequest): Promise<Head> {
  const page = await browser.page(0, Math.min(wanted, counted + SPARE_MESSAGES));
  const passed = page?.messages ?? [];
  const whole = page?.short === true && countsAll && passed.length >= counted;
  return { messages: passed.slice(leadingOf(passed).length), run: undefined, passed, whole };
}

function leadingOf(messages: readonly PeekedMessage[]): readonly PeekedMessage[] {
  const end = messages.findIndex((message) => !isUnreceivable(message));
  return end < 0 ? messages : messages.slice(0, end);
}

/** One message shows whether the run has been cleared away from the front, or the queue made anew. */
async function stillLeading(browser: Browser, run: LeadingRun): Promise<LeadingRun | undefined> {
  const page = await browser.page(0, 1);
  if (!page) return run;
  const first = page.last;
  if (!first || !isUnreceivable(first) || first.sequence < run.from || first.sequence > run.to) return undefined;
  return capped({ ...run, from: first.sequence }, run.to - first.sequence + 1);
}

/** Counts the run again, a few pages a tick, since deferred messages are settled in any order. */
export async function recountRun(browser: Browser, run: LeadingRun, nowMs: number): Promise<LeadingRun | undefined> {
  let { recount } = run;
  for (let pages = 0; pages < RECOUNT_PAGES_PER_TICK; pages++) {
    const from = recount ? recount.to + 1 : 0;
    const page = await browser.page(from, run.to - Math.max(from, run.from) + 1);
    if (!page) break;
    const leading = leadingOf(page.messages).filter(({ sequence }) => sequence <= run.to);
    recount = extended(recount, leading);
    if (!recount || !page.last || leading.length < page.messages.length || recount.to === run.to)
      return recount && { ...recount, checkedMs: nowMs };
  }
  return { ...run, recount };
}
