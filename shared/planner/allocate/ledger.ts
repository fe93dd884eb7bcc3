// The one ledger of what is scarce: room, nodes, money, quota and creates. Nothing in it is counted twice.
import type { Pod, PodShape } from '../../model/cluster.js';
import { sum } from '../../model/numbers.js';
import type { Choice } from '../choose/burst.js';
import { needOf, type Need } from '../choose/choose.js';
import type { Demand, Outlook } from '../choose/outlook.js';
import type { Layout } from '../fit/layout.js';
import { newNode } from '../fit/node-template.js';
import type { Lot } from '../offer/burst.js';
import { pricePerWorker, type Cohort, type Uses } from '../offer/offers.js';
import { nodesPerOrder } from '../offer/pools.js';
import type { Fleet, Permissions, Workload } from '../reconcile/fleet.js';
import { isOpen, type NodeView } from '../reconcile/nodes.js';
import { extraNodes, quotaNames, type PoolView } from '../reconcile/pools.js';
import { burstWorkers } from '../reconcile/workers.js';

/** What one workload has been granted so far. */
export interface Account {
  readonly demand: Demand;
  readonly workload: Workload;
  readonly need: Need;
  readonly may: Permissions;
  /** The most workers that it may settle at: its own ceiling, or its share of a limit or of the budget. */
  ceiling: number;
  /** The pods that it has whatever the demand, as it may not release them. */
  kept: number;
  /** Its pods on room that it keeps, the one most worth keeping first, and those that must leave theirs. */
  placed: readonly Pod[];
  displaced: readonly Pod[];
  /** It gives up room to another workload. */
  yielding: boolean;
  /** The node of each further pod that there is Ready room for. Past `pods` they are only set aside. */
  claims: readonly string[];
  /** The same on nodes that are on their way. */
  incoming: readonly (Cohort & { pool: string })[];
  /** The pods that it is to have, room allowing. */
  pods: number;
  /** The replica count to set, and how many of its pods may be evicted and started again elsewhere. */
  replicas: number;
  relocations: number;
  /** Those of the replicas that are there only to ask the cluster autoscaler for nodes. */
  asking: number;
  /** The burst workers to give up, the size of each new order, and the workers that this leaves it. */
  released: readonly Lot[];
  orders: readonly number[];
  burst: number;
  choice?: Choice;
  /** Made when first needed, and then shared by every candidate. */
  outlooks: { burst?: Outlook; pools?: Outlook };
}

export interface Ledger {
  readonly fleet: Fleet;
  /** The highest priority first. */
  readonly accounts: readonly Account[];
  /** By the Deployment that each scales. */
  readonly owners: ReadonlyMap<string | undefined, Account>;
  /** The cluster, with the nodes that are on their way and the room that has been promised. */
  layout: Layout;
  /** Nodes in `layout` that do not exist yet, and how many of them this tick orders. */
  incoming: readonly { name: string; pool: string; readyInMs: number }[];
  ordered: Map<PoolView, number>;
  /** What is left of each quota and limit, by name. One that is absent is unknown. */
  left: Map<string, number>;
  /** Dollars an hour. */
  spent: number;
  /** Nodes that are being emptied, once this tick's drains have begun and its take-backs are done. */
  readonly leaving: Set<NodeView>;
  /** Nodes that other people's pods are counting on. */
  readonly promised: Set<string>;
  /** Other people's pods to bring home from a virtual node. */
  readonly evictions: Pod[];
}

export type Grant = Readonly<Account>;
export type Grants = Readonly<Omit<Ledger, 'accounts' | 'owners'>> & {
  readonly accounts: readonly Grant[];
  readonly owners: ReadonlyMap<string | undefined, Grant>;
};

export function openLedger(fleet: Fleet, demands: readonly Demand[]): Ledger {
  const accounts = demands.map((demand): Account => {
    const { workload, queue } = demand;
    const { main, may, bounds } = workload;
    const replicas = main?.deployment.replicas ?? 0;
    const releasePods = may.releasePods && !queue?.outlastsGrace;
    return {
      demand,
      workload,
      need: needOf(demand),
      may: { ...may, releasePods },
      ceiling: bounds.ceiling,
      kept: releasePods ? 0 : replicas - withdrawablePods(fleet, workload),
      placed: main?.placed ?? [],
      displaced: main?.displaced ?? [],
      yielding: false,
      claims: [],
      incoming: [],
      pods: replicas,
      replicas,
      relocations: 0,
      asking: 0,
      released: [],
      orders: [],
      burst: burstWorkers(workload),
      outlooks: {},
    };
  });
  const owned = accounts.filter(({ workload: { main, may, bounds } }) => main && (may.scale || bounds.paused));
  const ledger: Ledger = {
    fleet,
    accounts,
    owners: new Map(owned.map((account) => [account.workload.main?.deployment.id, account])),
    layout: fleet.layout.fork(),
    incoming: [],
    ordered: new Map(),
    left: new Map(fleet.quotaLeft),
    spent: fleet.money.spent,
    leaving: new Set(fleet.nodes.ranked.filter((view) => view.leaving)),
    promised: new Set(),
    evictions: [],
  };
  for (const view of fleet.pools.values()) {
    const { awaitedMs, operation, starting } = view.memory;
    for (let i = 0; i < view.incoming; i++) {
      const waitedMs = fleet.nowMs - (operation?.sinceMs ?? awaitedMs?.[i] ?? starting?.sinceMs ?? fleet.nowMs);
      addIncomingNode(ledger, view, i, view.startMs - waitedMs);
    }
  }
  return ledger;
}

/** A pod that only asks the cluster autoscaler for a node holds no message, and a lower count removes it first. */
function withdrawablePods({ pools }: Fleet, { main }: Workload): number {
  if (!main || main.deployment.rollingOut || ![...pools.values()].some(({ autoscaled }) => autoscaled)) return 0;
  return Math.min(
    main.deployment.replicas,
    sum(main.pending, (pod) => Number(pod.unschedulable !== undefined)),
  );
}

/** Its `workers.max`, or its share of a limit or of the budget. A pin may be passed for a handover, but not this. */
export function mostWorkers({ ceiling, workload: { bounds } }: Grant): number {
  return Math.min(bounds.max, ceiling < bounds.ceiling ? ceiling : Infinity);
}

/** Its ceiling, or less where each further pod needs a message of its own. */
export function mostPodsOf({ demand, ceiling }: Grant): number {
  return demand.offers.starts.mostPods(ceiling);
}

/** Pods that the Ready nodes hold for it, or have room for. */
export function roomOf({ placed, claims }: Grant): number {
  return placed.length + claims.length;
}

export function incomingOf({ incoming }: Grant): number {
  return sum(incoming, ({ workers }) => workers);
}

/** Pods that it will have on nodes that are staying. */
export function plannedPods(account: Grant): number {
  return Math.min(account.pods, roomOf(account));
}

export function wantedBy({ need, ceiling }: Grant): number {
  return Math.min(need.wanted, ceiling);
}

/** The most room that could be of use to it. */
export function peakOf({ need, ceiling, pods }: Grant): number {
  return Math.max(pods, Math.min(need.peak, ceiling));
}

/** The nodes whose room may be taken, best first. */
export function usableNodes({ fleet, leaving }: Grants, account?: Grant): string[] {
  const names: string[] = [];
  for (const view of fleet.nodes.ranked) {
    const open = view.leaving ? view.node.ready : isOpen(view);
    if (open && !leaving.has(view) && !(account && isDearerThanBurst(view, account))) names.push(view.node.name);
  }
  return names;
}

export function shapeOf({ workload }: Grant): PodShape | undefined {
  return workload.main?.deployment.replicaFailure === undefined ? workload.main?.shape : undefined;
}

/** Whether `other` could use the room that the holder's last workers have, or would take. */
export function competes(ledger: Grants, holder: Grant, other: Grant): boolean {
  const [shape, otherShape] = [shapeOf(holder), shapeOf(other)];
  if (!otherShape) return false;
  const node =
    holder.placed.at(-1)?.node ?? (shape && usableNodes(ledger).find((name) => ledger.layout.admits(shape, name)));
  return node !== undefined && ledger.layout.admits(otherShape, node);
}

/** A worker keeps alive a node of the cluster autoscaler's that Spillway may not release, and so pays its share of it. */
function isDearerThanBurst({ kind, pool, node }: NodeView, { demand, workload: { main } }: Grant): boolean {
  const { burst } = demand.offers;
  if (kind !== 'pool' || !pool?.pool.autoscaler || pool.autoscaled || !burst?.limit || !main) return false;
  const shares = ['cpu', 'memory'].map((name) => (main.shape.requests[name] ?? 0) / (node.allocatable[name] || 1));
  const fits = Math.max(1, Math.floor(1 / Math.max(...shares)));
  return (pool.pricePerHour ?? Infinity) / fits > (pricePerWorker(burst) ?? 0);
}

/** Dollars an hour that the budget still allows. */
export function moneyLeft({ fleet, spent }: Grants, buyer?: Grant): number {
  return buyer?.workload.bounds.waiveBudget ? Infinity : fleet.money.allowed - spent;
}

/** An unknown price fits no budget. */
export function canAfford(ledger: Grants, pricePerHour: number | undefined, buyer?: Grant): boolean {
  return (pricePerHour ?? Infinity) <= moneyLeft(ledger, buyer) + 1e-9;
}

export function hasLeft({ left }: Ledger, uses: Uses): boolean {
  return uses.every(([limit, amount]) => amount <= (left.get(limit) ?? Infinity) + 1e-9);
}

export function use({ left }: Ledger, uses: Uses): void {
  for (const [limit, amount] of uses) left.set(limit, (left.get(limit) ?? Infinity) - amount);
}

export function orderedOf({ ordered }: Grants, view: PoolView): number {
  return ordered.get(view) ?? 0;
}

/** What the pool's next order adds to the bill. Nodes up to its minimum add nothing. */
export function orderPrice(
  ledger: Ledger,
  view: PoolView,
  nodes = nodesPerOrder(view, orderedOf(ledger, view)),
): number | undefined {
  const ordered = orderedOf(ledger, view);
  const extra = extraNodes(view, ordered + nodes) - extraNodes(view, ordered);
  return extra === 0 ? 0 : view.pricePerHour && view.pricePerHour * extra;
}

/** Returns the new nodes' names in the layout. */
export function orderNodes(
  ledger: Ledger,
  view: PoolView,
  nodes = nodesPerOrder(view, orderedOf(ledger, view)),
): string[] {
  const ordered = orderedOf(ledger, view);
  ledger.spent += orderPrice(ledger, view, nodes) ?? 0;
  ledger.ordered.set(view, ordered + nodes);
  use(
    ledger,
    quotaNames(view).map((quota) => [quota, nodes * (view.size?.cores ?? 0)]),
  );
  return Array.from({ length: nodes }).flatMap((_, i) =>
    addIncomingNode(ledger, view, view.incoming + ordered + i, view.startMs),
  );
}

function addIncomingNode(ledger: Ledger, view: PoolView, index: number, readyInMs: number): string[] {
  if (view.templates.length === 0) return [];
  const { node, residents } = newNode(view.templates, view.nodes.length + index);
  ledger.layout.addNode(node, residents);
  // What is overdue is taken to be half as late again.
  const leftMs = Math.max(readyInMs, -readyInMs / 2, 1);
  ledger.incoming = [...ledger.incoming, { name: node.name, pool: view.pool.name, readyInMs: leftMs }];
  return [node.name];
}
