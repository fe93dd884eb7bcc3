// The fifth stage: what each choice would lead to. Allocating asks it what nodes are worth, and then for the burst.
import { clamp, HOUR_MS, roundUp, sum } from '../../model/numbers.js';
import type { QueueState } from '../estimate/queue.js';
import { RESIDUAL } from '../estimate/service-time.js';
import { dueBy } from '../estimate/traffic.js';
import { arrivalsBy } from '../forecast/forecast.js';
import type { BurstOffer } from '../offer/burst.js';
import { pricePerWorker, type Offer } from '../offer/offers.js';
import { floorBetween } from '../reconcile/bounds.js';
import { TUNING } from '../tuning.js';
import { outlookOf, type Demand, type Outlook, type Recourse } from './outlook.js';
import { singleUsePrice } from './single-use.js';

/** Stands in for the price of a node that has none, so that it is bought only where nothing else will do. */
export const UNKNOWN_NODE_PRICE = 5;
/** Messages that are late already are wanted started within this many ticks. */
const CATCH_UP_TICKS = 4;

export interface Need {
  /** The workers that would start the known messages in time, if they could all be pods on Ready nodes. */
  readonly wanted: number;
  /** The same, whatever `workers.max`. */
  readonly unbounded: number;
  /** The workers that would let every message start as it comes. Room that nobody needs is used up to this. */
  readonly warm: number;
  /** The most that any path could use within the horizon. */
  readonly peak: number;
}

export function needOf(demand: Demand): Need {
  const { workload, queue, forecast, offers, nowMs, tickMs } = demand;
  const { bounds, config, main } = workload;
  const { concurrency, targetWaitMs } = config;
  const startMs = main ? offers.podStartMs : (offers.burst?.startMs ?? 0);
  const floor = floorBetween(bounds, nowMs, nowMs + startMs + tickMs);
  const laterFloor = floorBetween(bounds, nowMs, nowMs + TUNING.horizonSeconds * 1000);
  if (!queue || bounds.pinned) return { wanted: floor, unbounded: floor, warm: floor, peak: laterFloor };

  const { traffic, waiting, inHand } = queue;
  const messageMs = traffic.messageMs + offers.starts.turnaroundMs;
  const slots = slotsFrom(demand, queue, startMs);
  // The load over the coming stretch, with the square-root margin that keeps a random stream from queueing.
  const loadOn = (path: number, fromMs: number, untilMs: number): number => {
    const found = forecast.paths[path];
    return found ? ((arrivalsBy(found, untilMs) - arrivalsBy(found, fromMs)) * messageMs) / (untilMs - fromMs) : 0;
  };
  const withMargin = (load: number): number => (load < 0.02 ? 0 : load + 2 * Math.sqrt(load));
  const reactionMs = startMs + 2 * tickMs;
  const hurried = targetWaitMs < reactionMs;
  // An idle pod would take a long message that a cheaper worker could have had in time.
  const soon = messageMs > targetWaitMs && !hurried ? 0 : withMargin(loadOn(hurried ? 3 : 1, 0, reactionMs));
  const horizonMs = TUNING.horizonSeconds * 1000;
  const later = Math.max(loadOn(3, 0, reactionMs), loadOn(3, 0, horizonMs / 4), loadOn(3, 0, horizonMs));
  const inSystem = waiting + inHand;
  const workers = (count: number, least: number): number =>
    Math.max(least, Math.min(queue.useful, roundUp(count / concurrency)));
  const wanted = workers(slots, floor);
  const surging =
    forecast.surgeInMs < horizonMs ? arrivalsBy(forecast.paths[3] ?? { weight: 0, spells: [] }, horizonMs) : 0;
  return {
    wanted,
    unbounded: roundUp(slots / concurrency),
    warm: workers(Math.max(inSystem, soon), wanted),
    peak: workers(Math.max(inSystem + withMargin(later), soon, surging), Math.max(wanted, laterFloor)),
  };
}

/** The slots that would start the known messages in time, if they were ready in `startMs`. */
function slotsFrom({ workload, offers, nowMs, tickMs }: Demand, queue: QueueState, startMs: number): number {
  const { traffic, waiting, inHand } = queue;
  const { targetWaitMs } = workload.config;
  const messageMs = traffic.messageMs + offers.starts.turnaroundMs;
  let slots = inHand;
  for (const [atMs] of waiting > 0 ? traffic.line : []) {
    const dueMs = Math.max(atMs + targetWaitMs, nowMs + startMs + CATCH_UP_TICKS * tickMs);
    const turns = (dueMs - nowMs - startMs) / messageMs;
    const messages = dueBy(traffic, dueMs, targetWaitMs);
    slots = Math.max(slots, inHand + Math.max(0, messages - inHand * turns) / Math.max(1, turns + RESIDUAL));
  }
  return slots;
}

/** Whether so many workers would still start the known messages in time, if they were ordered only after `delayMs`. */
export function canPutOff(demand: Demand, workers: number, delayMs: number): boolean {
  const { workload, queue, offers, nowMs, tickMs } = demand;
  const { concurrency, targetWaitMs } = workload.config;
  const startMs = delayMs + (offers.burst ?? offers.pools[0] ?? { startMs: offers.podStartMs }).startMs;
  if (!queue || dueBy(queue.traffic, nowMs + startMs + CATCH_UP_TICKS * tickMs, targetWaitMs) > 0) return false;
  return queue.waiting > 0 && slotsFrom(demand, queue, startMs) <= workers * concurrency;
}

/** Later ticks buy from the burst. */
export function outlookWithBurst(demand: Demand, burst: BurstOffer): Outlook {
  const { startMs, order, held } = burst;
  const workers = sum(held, (lot) => lot.workers);
  const listed = pricePerWorker(burst) ?? sum(held, (lot) => lot.pricePerHour) / Math.max(1, workers);
  const pricePerHour = burst.singleUse ? singleUsePrice(demand, burst, listed) : listed;
  const ample = workers + burst.limit >= demand.workload.bounds.max;
  return outlookOf(demand, {
    startMs,
    pricePerHour,
    premium: TUNING.laterPremium.burst,
    startDollars: (pricePerHour * startMs) / HOUR_MS + order.dollars / Math.max(burst.step, order.workers / 2),
    step: burst.step,
    mostAt: (ms) => workers + (ample ? burst.limit : burst.limitBy(Math.max(0, ms - startMs))),
  });
}

/** With no burst to fall back on, later ticks buy from the cheapest pool. */
export function outlookWithPools(demand: Demand): Outlook {
  const priceOf = ({ pricePerHour = UNKNOWN_NODE_PRICE, step }: Offer): number => pricePerHour / step;
  const [pool] = demand.offers.pools.filter(({ step }) => step > 0).sort((a, b) => priceOf(a) - priceOf(b));
  // Lateness is priced by this too, so it must not be nothing.
  const pricePerHour = clamp(pool ? priceOf(pool) : UNKNOWN_NODE_PRICE, 1e-4, Infinity);
  const recourse: Recourse = {
    startMs: pool?.startMs ?? demand.offers.podStartMs,
    pricePerHour,
    premium: TUNING.laterPremium.pool,
    startDollars: pool ? (pricePerHour * (pool.startMs + pool.stopMs)) / HOUR_MS : 0,
    step: pool?.step ?? 1,
    mostAt: () => (pool ? Infinity : 0),
  };
  return outlookOf(demand, recourse);
}
