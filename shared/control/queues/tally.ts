// Arithmetic on counts of deferred and expired messages.
import type { PeekedMessage } from '../../model/queue.js';
import type { Tally } from './notes.js';

export function isUnreceivable({ state }: PeekedMessage): boolean {
  return state === 'deferred' || state === 'expired';
}

export function totalOf(tally: Pick<Tally, 'deferred' | 'expired'> | undefined): number {
  return tally ? tally.deferred + tally.expired : 0;
}

/** `tally` with the unreceivable ones among `messages`, which come after it. Absent while there are none. */
export function extended(tally: Tally | undefined, messages: readonly PeekedMessage[]): Tally | undefined {
  let next = tally && { from: tally.from, to: tally.to, deferred: tally.deferred, expired: tally.expired };
  for (const { sequence, state } of messages) {
    if (state !== 'deferred' && state !== 'expired') continue;
    next ??= { from: sequence, to: sequence, deferred: 0, expired: 0 };
    next.to = sequence;
    next[state]++;
  }
  return next;
}

/** At most `most` of them. Expired messages go first, since any receiver clears them away. */
export function capped<T extends Pick<Tally, 'deferred' | 'expired'>>(tally: T, most: number): T {
  const deferred = Math.min(tally.deferred, Math.max(0, most));
  return { ...tally, deferred, expired: Math.min(tally.expired, Math.max(0, most - deferred)) };
}

/** What is left of `tallies` after sequence number `to`, given that `seen` is all that lies up to there. */
export function beyond(tallies: readonly Tally[], to: number, seen: readonly PeekedMessage[]): Tally[] {
  return tallies.flatMap((tally) => {
    if (tally.from > to) return tally;
    if (tally.to <= to) return [];
    const passed = extended(
      undefined,
      seen.filter(({ sequence }) => sequence >= tally.from),
    );
    const deferred = Math.max(0, tally.deferred - (passed?.deferred ?? 0));
    const expired = Math.max(0, tally.expired - (passed?.expired ?? 0));
    return capped({ from: to + 1, to: tally.to, deferred, expired }, tally.to - to);
  });
}
