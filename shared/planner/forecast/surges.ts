// Finds surges: stretches in which messages come much faster than they did just before.
import { MINUTE_MS, sum } from '../../model/numbers.js';

/** A surge is tested as this multiple of the rate before it. */
const RISE = 3;
/** The log-likelihood ratio that makes it one. Chance reaches it in one attempt of about 3,000. */
const EVIDENCE = 8;
const BASELINE_MS = 15 * MINUTE_MS;
/** What lasts this long is a new level. Only its start is a pattern, as the level then speaks for itself. */
export const LASTING_MS = 30 * MINUTE_MS;
/** How long it takes to send a batch all at once. */
export const AT_ONCE_MS = 1000;
/** A surge is over after a pause of this long, or of this many of its own gaps between messages. */
const PAUSE = { ms: MINUTE_MS, gaps: 5 };

/** Messages that arrived in each tick, the last of which ended at `endMs`. */
export interface Counts {
  perTick: readonly number[];
  endMs: number;
  tickMs: number;
}

/** Where a surge may have begun, and the messages a tick before it. */
export interface Suspicion {
  fromMs: number;
  baseline: number;
}

export interface Surge {
  atMs: number;
  forMs: number;
  /** Beyond the baseline. */
  messages: number;
  /** Messages a tick before it. */
  baseline: number;
}

export interface Watch {
  suspicion?: Suspicion;
  /** As far as it has gone. With no suspicion left, it has just ended. */
  surge?: Surge;
}

export function isLasting({ forMs }: Surge): boolean {
  return forMs > 0.9 * LASTING_MS;
}

/** Messages a millisecond. */
export function paceOf({ messages, forMs }: Surge): number {
  return messages / Math.max(AT_ONCE_MS, forMs);
}

/**
 * Page's CUSUM test. `usual` are the same counts without the surges that were expected. `duePerMs` is the least pace
 * of a surge that is due, which is watched by itself if it begins on top of a slower one.
 */
export function watch(known: Suspicion | undefined, counts: Counts, usual: readonly number[], duePerMs: number): Watch {
  const { perTick, endMs, tickMs } = counts;
  const current = known && known.fromMs < endMs && endMs - known.fromMs <= perTick.length * tickMs;
  const suspicion = current
    ? (overtaking(known, counts, duePerMs) ?? known)
    : { fromMs: endMs - tickMs, baseline: baselineOf(usual, tickMs) };
  const since = perTick.slice(-Math.round((endMs - suspicion.fromMs) / tickMs));
  const { baseline } = suspicion;
  let [score, best, bestTicks, messages, bestMessages] = [0, 0, 0, 0, 0];
  for (const [tick, arrived] of since.entries()) {
    score += arrived * Math.log(RISE) - (RISE - 1) * baseline;
    messages += arrived;
    if (score > best) [best, bestTicks, bestMessages] = [score, tick + 1, messages];
  }
  const pauseMs = (since.length - bestTicks) * tickMs;
  const gapMs = bestMessages > 1 ? (bestTicks * tickMs) / bestMessages : 0;
  const over = pauseMs >= Math.max(PAUSE.ms, PAUSE.gaps * gapMs) || since.length * tickMs >= LASTING_MS;
  if (best < EVIDENCE) return score > 0 && !over ? { suspicion } : {};
  const surge = shapeOf(since.slice(0, bestTicks), suspicion, tickMs);
  return over ? { surge } : { suspicion, surge };
}

function overtaking(
  { fromMs }: Suspicion,
  { perTick, endMs, tickMs }: Counts,
  duePerMs: number,
): Suspicion | undefined {
  const before = perTick.slice(-Math.round((endMs - fromMs) / tickMs), -1);
  // A single slow tick is the surge's own start, late in that tick.
  if (before.length < 2) return undefined;
  const [latest = 0, baseline, due] = [perTick.at(-1), sum(before, (each) => each) / before.length, duePerMs * tickMs];
  return baseline < due && latest >= Math.max(due, RISE * baseline) ? { fromMs: endMs - tickMs, baseline } : undefined;
}

function baselineOf(usual: readonly number[], tickMs: number): number {
  const ticks = Math.round(BASELINE_MS / tickMs);
  let total = 0;
  for (let i = Math.max(0, usual.length - 1 - ticks); i < usual.length - 1; i++) total += usual[i] ?? 0;
  return Math.max(1, total) / ticks;
}

/** Trims the ticks that only chance made part of it, and places its edges within their ticks by how full those are. */
function shapeOf(ticks: readonly number[], { fromMs, baseline }: Suspicion, tickMs: number): Surge {
  const excess = ticks.map((arrived) => Math.max(0, arrived - baseline));
  const total = excess.reduce((a, b) => a + b, 0);
  // The rate that the typical message of the surge came at.
  const rate = excess.reduce((sum, each) => sum + each * each, 0) / total;
  const isPart = (each: number): boolean => each > Math.min(rate / 2, 3 * Math.sqrt(baseline));
  const [first, last] = [excess.findIndex(isPart), excess.findLastIndex(isPart)];
  const share = (tick: number): number => Math.min(1, (excess[tick] ?? 0) / rate);
  const [start, end] = [first + 1 - share(first), last + share(last)];
  const messages = Math.round(excess.slice(first, last + 1).reduce((a, b) => a + b, 0));
  return { atMs: Math.round(fromMs + start * tickMs), forMs: Math.round((end - start) * tickMs), messages, baseline };
}
