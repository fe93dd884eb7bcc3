// Shares the room on nodes between workloads, and takes it back from one that holds more than its share.
import { PLACEHOLDER_BELOW } from '../../model/cluster.js';
import { MINUTE_MS, sum } from '../../model/numbers.js';
import type { Layout } from '../fit/layout.js';
import { pricePerWorker } from '../offer/offers.js';
import { burstWorkers } from '../reconcile/workers.js';
import {
  competes,
  incomingOf,
  moneyLeft,
  mostPodsOf,
  peakOf,
  roomOf,
  shapeOf,
  usableNodes,
  wantedBy,
  type Account,
  type Ledger,
} from './ledger.js';
import { divide, floorOf, keptAgainst } from './shares.js';

/** Idle workers on free room stay this long after they were last of use. */
const WARM_TICKS = 8;
const PENDING_TOO_LONG_MS = 2 * MINUTE_MS;

/** Shares are measured in CPU, so that large workers do not take more than small ones. */
function sizeOf({ workload }: Account): number {
  return workload.main?.shape.requests.cpu || 100;
}

function fill(ledger: Ledger, layout: Layout, account: Account, room: number): string[] {
  const shape = shapeOf(account);
  if (!shape || room <= roomOf(account)) return [];
  const nodes = usableNodes(ledger, account);
  const free = layout.fill(shape, nodes, room - roomOf(account));
  // A placeholder that is pushed out gets a node of its own, so it makes way only for workers that are wanted now.
  const missing = Math.min(room, wantedBy(account)) - roomOf(account) - free.length;
  return missing > 0 && layout.hasPlaceholders
    ? [...free, ...layout.fill(shape, nodes, missing, PLACEHOLDER_BELOW)]
    : free;
}

/** Gives each account room up to its wish. Where they cannot all have it, what there is is divided first. */
function claim(ledger: Ledger, among: readonly Account[], wishOf: (account: Account) => number): void {
  const accounts = among.filter((account) => account.may.scale && wishOf(account) > roomOf(account));
  const take = (account: Account, room: number): void => {
    account.claims = [...account.claims, ...fill(ledger, ledger.layout, account, room)];
  };
  if (accounts.length > 1) {
    const trial = ledger.layout.fork();
    const total = sum(accounts, (one) => (roomOf(one) + fill(ledger, trial, one, wishOf(one)).length) * sizeOf(one));
    const claims = accounts.map((account) => ({
      priority: account.workload.config.priority,
      held: roomOf(account) * sizeOf(account),
      floor: Math.min(floorOf(account), wishOf(account)) * sizeOf(account),
      wish: wishOf(account) * sizeOf(account),
    }));
    const shares = divide(total, claims).map((share, index) => ({ share, account: accounts[index] }));
    for (const { account, share } of shares) if (account) take(account, Math.floor(share / sizeOf(account) + 1e-6));
    // What does not divide goes to those with least, a worker each.
    for (const account of accounts.toSorted(byNeed)) take(account, Math.min(wishOf(account), roomOf(account) + 1));
  }
  for (const account of accounts) take(account, wishOf(account));
}

function byNeed(a: Account, b: Account): number {
  const belowFloor = (account: Account): number => Number(roomOf(account) < floorOf(account));
  return (
    belowFloor(b) - belowFloor(a) ||
    b.workload.config.priority - a.workload.config.priority ||
    roomOf(a) * sizeOf(a) - roomOf(b) * sizeOf(b)
  );
}

function setPods(account: Account): void {
  const { workload, demand, may, ceiling } = account;
  if (!workload.main || !may.scale) return;
  // With the queue unread, the workers on ACI stay, so pods only make up a floor.
  const wanted = wantedBy(account) - (demand.queue || workload.bounds.pinned ? 0 : burstWorkers(workload));
  account.pods = Math.max(Math.min(wanted, mostPodsOf(account)), Math.min(ceiling, account.kept));
}

/** A Job on a draining node gets its successor only when it ends. The room for that is set aside, as the drain reckoned. */
function wantedRoomOf(account: Account): number {
  const { pods, workload } = account;
  const ending = workload.jobs ? (workload.main?.terminating.length ?? 0) : 0;
  return Math.max(pods, Math.min(pods + ending, wantedBy(account)));
}

/** Room for the workers that are wanted, and for a rollout's surge. */
export function claimWantedRoom(ledger: Ledger): void {
  for (const account of ledger.accounts) {
    setPods(account);
    const { main } = account.workload;
    if (!main?.deployment.rollingOut || !account.may.scale) continue;
    const surging = main.placed.length + main.displaced.length + main.pending.length - main.deployment.replicas;
    ledger.layout.fill(main.shape, usableNodes(ledger), Math.max(0, main.deployment.surge - Math.max(0, surging)));
  }
  claim(ledger, ledger.accounts, wantedRoomOf);
  for (const account of ledger.accounts) distrustRoomIfPodsStayPending(ledger, account);
}

/** Room that a lowered ceiling leaves unused goes to those that are short. */
export function returnSurplusRoom(ledger: Ledger): void {
  const { accounts, layout } = ledger;
  if (accounts.every((account) => account.pods <= mostPodsOf(account))) return;
  for (const account of accounts) {
    const { main } = account.workload;
    if (!main || !account.may.scale || account.pods <= mostPodsOf(account)) continue;
    account.pods = mostPodsOf(account);
    const kept = Math.max(0, account.pods - account.placed.length);
    for (const node of account.claims.slice(kept)) layout.remove(main.shape, node);
    account.claims = account.claims.slice(0, kept);
  }
  claim(ledger, accounts, ({ pods }) => pods);
}

function distrustRoomIfPodsStayPending({ fleet }: Ledger, account: Account): void {
  const { workload, claims, may } = account;
  const sinceMs = fleet.nowMs - PENDING_TOO_LONG_MS;
  const stuck =
    workload.main?.pending.filter((pod) => pod.unschedulable !== undefined && pod.createdMs < sinceMs) ?? [];
  if (stuck.length === 0 || claims.every((node) => (fleet.nodes.byName.get(node)?.node.readyChangedMs ?? 0) > sinceMs))
    return;
  may.buy = false;
  account.pods = Math.min(account.pods, workload.main?.deployment.replicas ?? 0);
  workload.findings.push({ kind: 'podsPending', pods: stuck.length, cause: stuck[0]?.unschedulable ?? '' });
}

/** A workload that can have its workers nowhere else takes room from those that it outranks, as their pods finish. */
export function takeRoomBack(ledger: Ledger): void {
  const needy = ledger.accounts.filter((account) => account.may.scale && shortfallOf(ledger, account) > 0);
  if (needy.length === 0 || ledger.owners.size < 2) return;
  // The cluster as it will be once the workers that have been told to stop are gone.
  let future = ledger.layout.fork();
  for (const { workload } of ledger.accounts) {
    for (const { shape, node = '' } of workload.main?.terminating ?? []) future.remove(shape, node);
  }
  for (const account of needy.sort(byNeed)) {
    const shape = shapeOf(account);
    const wish = roomOf(account) + shortfallOf(ledger, account);
    let room = roomOf(account) + fill(ledger, future, account, wish).length;
    const hopeless = new Set<string>();
    while (shape && room < wish) {
      const node = nextToYield(
        ledger,
        account,
        room,
        (name) => !hopeless.has(name) && future.admits(shape, name),
      )?.node;
      if (node === undefined) break;
      const freed = freeRoomOn(ledger, future.fork(), account, room, node);
      if (freed) [future, room] = [freed, room + 1];
      else hopeless.add(node);
    }
  }
}

function shortfallOf(ledger: Ledger, account: Account): number {
  const { workload, demand, pods, may } = account;
  if (!may.buy) return workload.main?.needsProbe ? Math.min(1, pods) - roomOf(account) : 0;
  const { burst } = demand.offers;
  const affordable = Math.floor(
    Math.max(0, moneyLeft(ledger, account)) / ((burst && pricePerWorker(burst)) || Infinity),
  );
  return pods - roomOf(account) - burstWorkers(workload) - Math.min(burst?.limit ?? 0, affordable || 0);
}

/** The holder with the weakest claim to its last room on one of those nodes, if that is weaker than the needy one's. */
function nextToYield(
  ledger: Ledger,
  needy: Account,
  room: number,
  isUseful: (node: string) => boolean,
): { holder: Account; node: string } | undefined {
  const { priority } = needy.workload.config;
  for (const holder of [...ledger.owners.values()].sort((a, b) => byNeed(b, a))) {
    const holds = Math.min(roomOf(holder), holder.pods);
    const rank = priority - holder.workload.config.priority;
    const outranked =
      room < floorOf(needy) || rank > 0 || (rank === 0 && (holds - 1) * sizeOf(holder) >= (room + 1) * sizeOf(needy));
    if (holder === needy || !outranked || holds <= floorOf(holder)) continue;
    const pods = keptAgainst(holder, [needy]) === 0 ? holder.placed.flatMap(({ node }) => node ?? []) : [];
    const node = [...pods, ...holder.claims].findLast(isUseful);
    if (node !== undefined) return { holder, node };
  }
  return undefined;
}

/** Takes workers off the node until one of the needy's fits, and returns that future. If none would, nothing is taken. */
function freeRoomOn(ledger: Ledger, future: Layout, needy: Account, room: number, node: string): Layout | undefined {
  const shape = shapeOf(needy);
  const undo: (() => void)[] = [];
  const yielded = new Set<Account>();
  while (shape && future.fill(shape, [node], 1).length === 0) {
    const holder = nextToYield(ledger, needy, room, (name) => name === node)?.holder;
    if (!holder?.workload.main) {
      for (const step of undo.reverse()) step();
      return undefined;
    }
    const { placed, displaced, claims, pods, kept } = holder;
    undo.push(() => Object.assign(holder, { placed, displaced, claims, pods, kept }));
    const pod = claims.includes(node) ? undefined : placed.findLast((one) => one.node === node);
    holder.claims = pod ? claims : claims.toSpliced(claims.lastIndexOf(node), 1);
    holder.placed = placed.filter((one) => one !== pod);
    holder.displaced = pod ? [...displaced, pod] : displaced;
    holder.pods = Math.min(pods, roomOf(holder));
    if (pod) holder.kept = Math.min(kept, holder.pods);
    future.remove(pod?.shape ?? holder.workload.main.shape, node);
    yielded.add(holder);
  }
  for (const holder of yielded) {
    holder.yielding = true;
    holder.workload.findings.push({ kind: 'yielding', to: needy.workload.config.name });
  }
  return future;
}

/**
 * Room that nobody needs costs nothing to use, so it starts messages as they come, and keeps its workers a little
 * after they fall idle. What is left is set aside for the peak. None is held that a workload with as good a claim is short of.
 */
export function claimSpareRoom(ledger: Ledger, othersWait: boolean): void {
  const { nowMs, config } = ledger.fleet;
  const short = ledger.accounts.filter((account) => account.may.scale && roomOf(account) < wantedBy(account));
  const content = ledger.accounts.filter((account) => {
    const { workload, need, may } = account;
    if (!workload.main || !may.scale || !may.buy) return false;
    const { memory, config: own } = workload;
    const untilMs = nowMs + WARM_TICKS * config.tickMs;
    const { spare } = memory;
    const lasting = spare && spare.workers > need.warm && nowMs < spare.untilMs && spare.untilMs <= untilMs;
    memory.spare = lasting ? spare : need.warm > 0 ? { workers: need.warm, untilMs } : undefined;
    if (roomOf(account) < wantedBy(account)) return false;
    const rivals = short.filter((other) => competes(ledger, account, other));
    const warm = account.demand.queue
      ? Math.min(mostPodsOf(account), account.demand.queue.useful, memory.spare?.workers ?? 0)
      : 0;
    const contested = othersWait || rivals.length > 0;
    // Against lower priorities it keeps one pod in hand, rather than give it up and take it back on every tick.
    const most = !contested
      ? warm
      : rivals.every((other) => other.workload.config.priority < own.priority) && !othersWait
        ? Math.min(account.placed.length, account.pods + 1)
        : 0;
    account.pods = Math.max(account.pods, Math.min(warm, most));
    return !contested;
  });
  claim(ledger, content, ({ pods }) => pods);
  claim(ledger, content, peakOf);
}

/** Shares the room on the nodes that are on their way: for the workers that are wanted, and then for the peak. */
export function claimIncoming(ledger: Ledger): void {
  const { tickMs } = ledger.fleet.config;
  for (const wishOf of [wantedBy, peakOf]) {
    for (const account of ledger.accounts.toSorted(byNeed)) {
      const shape = account.may.scale && shapeOf(account);
      for (const { name, pool, readyInMs } of ledger.incoming) {
        const missing = wishOf(account) - roomOf(account) - incomingOf(account);
        if (!shape || missing <= 0) break;
        const atMs = Math.ceil(readyInMs / tickMs) * tickMs + account.demand.offers.podStartMs;
        addIncoming(account, pool, ledger.layout.fill(shape, [name], missing).length, atMs);
      }
    }
  }
}

export function addIncoming(account: Account, pool: string, workers: number, readyInMs: number): void {
  if (workers === 0) return;
  const same = account.incoming.find((cohort) => cohort.pool === pool && cohort.readyInMs === readyInMs);
  const others = account.incoming.filter((cohort) => cohort !== same);
  account.incoming = [...others, { pool, readyInMs, workers: workers + (same?.workers ?? 0) }];
}
