// Patterns that are learned from a recorded history, so that a new installation need not learn them by being late.
import type { Config, WorkloadConfig } from '../../config/config.js';
import { DAY_MS, MINUTE_MS, round, sum } from '../../model/numbers.js';
import { sourceName } from '../../model/work-source.js';
import { localMs, QUARTER_MS } from './clock.js';
import { curveOf, QUARTERS_A_DAY, QUARTERS_KEPT } from './curve.js';
import { learn, type Learner } from './learn.js';
import { noPatterns, patternKey, type Patterns } from './patterns.js';
import { carriedOn, withEarlier } from './recurrences.js';
import { LASTING_MS, type Counts } from './surges.js';

/** As much as a tick remembers: the longest surge, and the calm before it. */
const WINDOW_MS = LASTING_MS + 20 * MINUTE_MS;

export interface Seed {
  workload: string;
  patterns: Patterns;
  /** In place of what the app has learned, and not beside it. */
  replace: boolean;
}

/** What ticks would have learned of `history`, as of `nowMs`. The time in between is taken to have been more of the same. */
export function learnFrom(config: Config, workload: WorkloadConfig, history: Counts, nowMs: number): Patterns {
  const { timezone } = config;
  const { tickMs } = history;
  const startMs = history.endMs - history.perTick.length * tickMs;
  const ticksIn = (ms: number): number => Math.ceil(ms / tickMs);
  // A history may begin or end with a surge, which shows only against the calm around it.
  const perTick = Array<number>(ticksIn(WINDOW_MS)).fill(
    calmOf(history.perTick.slice(0, ticksIn(4 * QUARTER_MS)), tickMs),
  );
  const memory: Learner['memory'] = {};
  let patterns = noPatterns(patternKey(sourceName(workload.entity), timezone), startMs);
  let endMs = startMs;
  const see = (arrived: number): void => {
    perTick.shift();
    perTick.push(arrived);
    endMs += tickMs;
    ({ patterns } = learn({ nowMs: endMs, config }, { config: workload, memory }, patterns, {
      perTick,
      endMs,
      tickMs,
    }));
  };
  for (const arrived of history.perTick) see(arrived);
  while (memory.suspicion && endMs + tickMs <= nowMs) see(memory.suspicion.baseline);

  const untilMs = nowMs - (nowMs % QUARTER_MS);
  const quarters = quartersUntil(patterns, untilMs, timezone);
  const recurrences = patterns.recurrences.map((one) => carriedOn(one, localMs(timezone, nowMs)));
  return { ...patterns, untilMs, quarters, curve: curveOf(quarters), recurrences };
}

/** Messages a tick in the quietest quarter hour. */
function calmOf(perTick: readonly number[], tickMs: number): number {
  const ticks = Math.ceil(QUARTER_MS / tickMs);
  const means = Array.from({ length: Math.floor(perTick.length / ticks) }, (_, quarter) =>
    sum(perTick.slice(quarter * ticks, (quarter + 1) * ticks), (arrived) => arrived / ticks),
  );
  return means.length > 0 ? round(Math.min(...means), 3) : 0;
}

/** Each quarter hour that is lacking repeats that of a week before, or else of a day before. */
function quartersUntil(patterns: Patterns, untilMs: number, timezone: string): number[] {
  const passed = Math.round((localMs(timezone, untilMs) - localMs(timezone, patterns.untilMs)) / QUARTER_MS);
  const quarters = patterns.quarters.slice(0, Math.max(0, patterns.quarters.length + passed));
  const lag = [7 * QUARTERS_A_DAY, QUARTERS_A_DAY].find((length) => length <= quarters.length);
  if (lag === undefined) return passed > 0 ? [] : quarters;
  for (let left = passed % lag; left > 0; left--) quarters.push(quarters.at(-lag) ?? 0);
  return quarters.slice(-QUARTERS_KEPT);
}

/** What the app has seen itself is newer, so a seed only fills in what it lacks. The same seed twice changes no more. */
export function withSeed(known: Patterns | undefined, { patterns: seed, replace }: Seed, timezone: string): Patterns {
  if (replace || known?.key !== seed.key) return seed;
  const after = (older: readonly number[], own: readonly number[]): number[] => [
    ...older.slice(0, Math.max(0, older.length - own.length)),
    ...own,
  ];
  const quarters = after(quartersUntil(seed, known.untilMs, timezone), known.quarters);
  const minutes = after(seed.minutes, known.minutes).slice(-DAY_MS / MINUTE_MS);
  return { ...known, ...withEarlier(known, seed), minutes, quarters, curve: curveOf(quarters) };
}
