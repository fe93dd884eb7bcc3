// Asks the cluster autoscaler for nodes in the only way that it hears: with pods that are Pending.
import { sum } from '../../model/numbers.js';
import { noticeMsOf } from '../reconcile/autoscaler.js';
import type { PoolView } from '../reconcile/pools.js';
import {
  mostPodsOf,
  mostWorkers,
  orderedOf,
  peakOf,
  roomOf,
  type Account,
  type Grants,
  type Ledger,
} from './ledger.js';
import { mayStart, start } from './pace.js';
import { usableBurst } from './schedules.js';

/**
 * Its room on the nodes that the autoscaler is to bring. A count past the listed maximum may hold an evicted node, and
 * pods that waited for that one would order another.
 */
function awaitedRoom({ fleet }: Grants, { incoming }: Account): number {
  return sum(incoming, ({ pool, workers }) => {
    const view = fleet.pools.get(pool);
    return view?.autoscaled && view.pool.count <= (view.limits?.max ?? 0) ? workers : 0;
  });
}

/**
 * A rollout's surge grows with the replicas, and would ask for nodes that nobody chose. Further replicas of a workload
 * that is yielding would not be Pending: they would keep the room that it is to give up.
 */
function mayAsk({ may, yielding, workload: { main, failing } }: Account): boolean {
  return may.scale && may.buy && !failing && !yielding && main?.deployment.rollingOut === false;
}

/** A pod is Pending only once all other room is full, so asking for a further node takes that many pods and one more. */
export function canAskForNode(ledger: Ledger, account: Account): boolean {
  const most = Math.min(mostPodsOf(account), account.replicas + mayStart(ledger, account));
  return mayAsk(account) && roomOf(account) + awaitedRoom(ledger, account) < most;
}

function isUnnoticed(ledger: Ledger, view: PoolView | undefined): boolean {
  if (!view?.autoscaled) return false;
  const { nowMs, config } = ledger.fleet;
  if (orderedOf(ledger, view) > 0) return true;
  const shown = view.pool.count >= view.nodes.length + view.incoming;
  return !shown && nowMs - (view.memory.awaitedMs?.at(-1) ?? -Infinity) < noticeMsOf(view.autoscaled, config.tickMs);
}

/**
 * Raises the replicas past the Ready room. A Pending pod may start at any moment, so it counts against every limit.
 * Once the autoscaler has noticed them, they leave the burst all that it could use.
 */
export function grantPending(ledger: Ledger, account: Account): void {
  const { workload, incoming, replicas } = account;
  if (!workload.main || !mayAsk(account)) return;
  let pending = awaitedRoom(ledger, account);
  if (
    pending > 0 &&
    usableBurst(account) &&
    !incoming.some(({ pool }) => isUnnoticed(ledger, ledger.fleet.pools.get(pool)))
  ) {
    const spare = mostWorkers(account) - Math.max(peakOf(account), roomOf(account) + account.burst);
    pending = Math.min(pending, workload.config.workers.rampPerMinute ? 0 : spare);
  }
  if (pending <= 0) return;
  const has = Math.max(replicas, workload.main.deployment.replicas);
  const asked = Math.min(roomOf(account) + pending, mostPodsOf(account), has + mayStart(ledger, account));
  start(ledger, account, asked - has);
  account.asking = Math.max(0, asked - replicas);
  account.replicas += account.asking;
}
