// All that peeking can add to one queue's count, the most useful first, for as long as its credits last.
import type { WorkloadConfig } from '../../config/config.js';
import { failureOf } from '../../model/failure.js';
import { sum } from '../../model/numbers.js';
import { LARGEST_PEEK, type QueueView } from '../../model/queue.js';
import type { Entity } from '../../model/work-source.js';
import type { Clock } from '../ports.js';
import type { Browser } from './browser.js';
import { readHead, readPartition, recountRun, SPARE_MESSAGES, type Head } from './head.js';
import { activeAt, isProven, weighEvidence } from './locked.js';
import { findNewest } from './newest.js';
import type { QueueNotes } from './notes.js';
import { sweep, withHead } from './scattered.js';
import { capped, extended, totalOf } from './tally.js';

/**
 * How many waiting messages to peek. A few date the front of the line. Many still leave a lone queue's count, settings
 * and search within one second's credits, so that its tick need not wait.
 */
const WAITING_IN_SIGHT = { few: 8, many: 200 };
/** So short a queue is peeked to its end, as only that can show that its count leaves locked messages out. */
const SHORT_QUEUE = 32;
/** A search for the newest message seldom takes more. */
const SEARCH_CREDITS = 16;
/** Deferred and expired messages are counted again sooner where a wrong figure could hide a backlog. */
const RECHECK_TICKS = { mayHideBacklog: 8, otherwise: 20, noneKnown: 80 };

/** One queue in one tick. `inspect` adds to its `view` and `notes`. */
export interface Visit {
  workload: WorkloadConfig;
  entity: Entity;
  /** How many messages its workers could have in hand. */
  slots: number;
  /** Whether it was empty at its last count, or was never counted. */
  firstSight: boolean;
  countedMs: number;
  view: QueueView;
  notes: QueueNotes;
}

/** While `newest` tells when each message came, only those in hand and the first that wait are new information. */
function headWanted({ view, notes, slots, firstSight }: Visit): number {
  if (view.settings?.requiresSession || notes.lockedLeftOut) return LARGEST_PEEK;
  const followed = !firstSight && notes.newest && view.counts.scheduled === 0 && !notes.scattered?.tallies.length;
  return Math.min(
    LARGEST_PEEK,
    slots + WAITING_IN_SIGHT[followed && view.counts.active > SHORT_QUEUE ? 'few' : 'many'],
  );
}

/** Sequence numbers are in order only where the entity is known to have no partitions. */
function canPage({ settings }: QueueView): boolean {
  return settings?.partitioned === false;
}

/** How many messages peeking could show, by the count. */
function peekable({ view, notes, slots }: Visit): number {
  return view.counts.active + view.counts.scheduled + (notes.lockedLeftOut ? slots : 0);
}

export function creditsWanted(visit: Visit): number {
  const inSight = peekable(visit) + SPARE_MESSAGES;
  const wanted = headWanted(visit);
  return inSight <= wanted ? inSight : wanted + SEARCH_CREDITS;
}

/** `credits` is the queue's own share. A refusal ends the visit, and what was learned until then stands. */
export async function inspect(browser: Browser, visit: Visit, credits: number, timing: Timing): Promise<void> {
  const { view, notes } = visit;
  const request = {
    wanted: Math.min(headWanted(visit), credits >= creditsWanted(visit) ? Infinity : credits - SEARCH_CREDITS),
    counted: view.counts.active + view.counts.scheduled,
    countsAll: !notes.lockedLeftOut,
    nowMs: visit.countedMs,
  };
  let head: Head | undefined;
  try {
    head = await (canPage(view) ? readHead(browser, notes.run, request) : readPartition(browser, request));
    notes.run = head.run;
    notes.scattered = canPage(view) ? withHead(notes.scattered, head) : undefined;
    await followNumbers(browser, visit, head, timing);
    if (visit.workload.receiveMode === 'peekLock') {
      const counted = { active: view.counts.active, atMs: visit.countedMs };
      notes.lockedLeftOut = await weighEvidence(browser, notes.lockedLeftOut, head, counted);
    }
    await recheck(browser, visit, head, timing);
  } catch (error) {
    view.peekFailure = failureOf(error);
  }
  if (head) describe(visit, head);
}

export interface Timing {
  clock: Clock;
  tickMs: number;
}

async function followNumbers(browser: Browser, visit: Visit, head: Head, { clock }: Timing): Promise<void> {
  const { entity, view, notes, countedMs, slots } = visit;
  const { counts, settings } = view;
  // A subscription's filter skips numbers, a scheduled message takes two, and sessions are not served in order.
  const plain = 'queue' in entity && settings && !settings.partitioned && !settings.requiresSession;
  if (!plain || counts.scheduled > 0) return void (notes.newest = undefined);
  if (head.messages.length === 0) return;
  const inRun = totalOf(head.run);
  const counted = Math.max(0, counts.active - inRun);
  const lockedLeftOut = isProven(notes.lockedLeftOut);
  const newest = await findNewest(browser, notes.newest, head, { counted, countedMs, slots, lockedLeftOut, clock });
  notes.newest = newest ?? notes.newest;
  view.newest = newest?.sequence;
  view.newestEnqueuedMs = newest?.enqueuedMs;
}

async function recheck(browser: Browser, visit: Visit, head: Head, { tickMs }: Timing): Promise<void> {
  const { notes, slots, countedMs: nowMs } = visit;
  const { run, scattered } = notes;
  const isDue = (lastMs: number | undefined, ticks: number): boolean =>
    lastMs === undefined || Math.abs(nowMs - lastMs) >= ticks * tickMs;
  const { mayHideBacklog, otherwise, noneKnown } = RECHECK_TICKS;
  if (run && isDue(run.checkedMs, head.whole ? otherwise : mayHideBacklog))
    notes.run = await recountRun(browser, run, nowMs);
  if (!scattered || head.whole || head.messages.length === 0) return;
  const someKnown = scattered.tallies.length > 0;
  // The tick that meets a burst has workers to start, and does not wait for a sweep.
  if ((someKnown || !visit.firstSight) && isDue(scattered.sweptMs, someKnown ? mayHideBacklog : noneKnown))
    notes.scattered = await sweep(browser, scattered, head, { counted: peekable(visit), slots, nowMs });
}

function describe({ view, notes, countedMs }: Visit, { messages, passed, whole }: Head): void {
  const { counts, settings } = view;
  const lockedLeftOut = isProven(notes.lockedLeftOut);
  if (messages.length > 0 || whole) view.head = messages;

  const tallies = canPage(view) ? [notes.run, ...(notes.scattered?.tallies ?? [])] : [extended(undefined, passed)];
  const found = {
    deferred: sum(tallies, (tally) => tally?.deferred ?? 0),
    expired: sum(tallies, (tally) => tally?.expired ?? 0),
  };
  if (totalOf(found) > 0) {
    // Tallies may be some ticks old. They never explain away a message that is in sight.
    view.unreceivable = capped(found, counts.active - (lockedLeftOut ? 0 : activeAt(messages, countedMs).length));
    if (!view.head && canPage(view)) view.unreceivable.more = true;
  }
  if (lockedLeftOut && whole)
    view.inHand = Math.max(0, activeAt(messages, countedMs).length + totalOf(found) - counts.active);
  if (settings?.requiresSession) {
    const sessions = new Set(messages.flatMap(({ state, session }) => (state === 'active' && session) || []));
    view.sessions = { seen: sessions.size, complete: whole };
  }
}
