// Tells the surges that come by the clock from the rest of the traffic, and learns from both.
import { clamp, MINUTE_MS, round } from '../../model/numbers.js';
import type { Moment, Workload } from '../reconcile/fleet.js';
import { localMs } from './clock.js';
import { withHistory, type Patterns } from './patterns.js';
import { isExpected, isOnTime, leastPace, withMisses, withSurge, type Recurrence } from './recurrences.js';
import { isLasting, paceOf, watch, type Counts, type Surge } from './surges.js';

/** A surge that has taken this many times its usual length, or size, is no longer the one that was expected. */
export const OVERRUN = 1.5;

/** What learning reads and changes of a workload. */
export interface Learner {
  config: Workload['config'];
  memory: Pick<Workload['memory'], 'expected' | 'suspicion'>;
}

/** `underWay` is in local time. `usual` are the counts without the surges that were expected, which the level must not follow. */
export function learn(
  { nowMs, config: { timezone } }: Pick<Moment, 'nowMs' | 'config'>,
  { memory, config }: Learner,
  known: Patterns,
  counts: Counts,
): { patterns: Patterns; underWay?: Surge; usual: readonly number[] } {
  const { perTick, endMs, tickMs } = counts;
  if (!config.forecast) return { patterns: withHistory(known, counts, timezone), usual: perTick };
  const earlier = (memory.expected ?? []).filter(({ atMs }) => endMs - atMs < perTick.length * tickMs);
  const clockMs = localMs(timezone, nowMs);
  const dueAt = (atMs: number): Recurrence[] =>
    known.recurrences.filter((one) => isOnTime(one, atMs) && isExpected(one));
  const duePerMs = Math.min(...dueAt(clockMs - tickMs).map(leastPace));
  const { suspicion, surge } = watch(memory.suspicion, counts, without(counts, earlier), duePerMs);
  memory.suspicion = suspicion;

  const local = surge && { ...surge, atMs: localMs(timezone, surge.atMs) };
  const ended = local && !suspicion ? withSurge(known, local) : undefined;
  // The surges that have just taught a pattern were taken for chance when they came, and must not be expected as that too.
  const taught = (ended?.taught ?? []).flatMap((one) =>
    isLasting(one) ? [] : { ...one, atMs: one.atMs + nowMs - clockMs },
  );
  const foreseen = local && dueAt(local.atMs).some((one) => accountsFor(one, local));
  const expected = [...earlier, ...(foreseen ? [surge] : taught)];
  memory.expected = suspicion ? earlier : expected;

  const usual = without(counts, expected);
  const underWay = suspicion && local;
  const { recurrences, strays } = withMisses(ended ?? known, clockMs, underWay?.atMs);
  const minutes = minutesWithout(known, taught, tickMs);
  const learned = !ended && recurrences === known.recurrences ? known : { ...known, recurrences, strays, minutes };
  return { patterns: withHistory(learned, { ...counts, perTick: usual }, timezone), underWay, usual };
}

function accountsFor(one: Recurrence, surge: Surge): boolean {
  const fits = (was: Surge): boolean => !isLasting(was) && surge.messages <= OVERRUN * was.messages;
  return paceOf(surge) >= leastPace(one) && one.seen.some(fits);
}

function minutesWithout({ minutes, untilMs }: Patterns, surges: readonly Surge[], tickMs: number): readonly number[] {
  const byMinute = surges.map((one) => ({ ...one, baseline: round((one.baseline * MINUTE_MS) / tickMs, 1) }));
  return without({ perTick: minutes, endMs: untilMs, tickMs: MINUTE_MS }, byMinute);
}

function without({ perTick, endMs, tickMs }: Counts, surges: readonly Surge[]): readonly number[] {
  if (surges.length === 0) return perTick;
  const usual = [...perTick];
  const tickOf = (ms: number): number => clamp(perTick.length - (endMs - ms) / tickMs, 0, perTick.length);
  for (const { atMs, forMs, baseline } of surges)
    usual.fill(baseline, Math.floor(tickOf(atMs)), Math.ceil(tickOf(atMs + forMs)));
  return usual;
}
