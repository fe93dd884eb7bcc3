// Our container groups: what state each is in, from ARM, its workers' check-ins and what was remembered.
import { aciPricesFor } from '../../config/config.js';
import type { Group } from '../../model/capacity.js';
import { groupPricePerHour } from '../../model/group-size.js';
import { append } from '../../model/lists.js';
import { clamp, MINUTE_MS, sum } from '../../model/numbers.js';
import type { CheckIn, WorkerSignals } from '../../model/signals.js';
import type { Moment } from './fleet.js';
import { entry, type GroupMemory, type Memory } from '../memory.js';
import { START_DEADLINE_MS } from './start-times.js';

/** ARM's lists lag behind its writes, however short the tick. */
const LIST_LAG_MS = 2 * MINUTE_MS;
/** Workers check in once a tick, so one that is silent for this long is treated as plain. */
const PLAIN_AFTER_TICKS = 6;
const REREAD_AFTER_TICKS = 4;
const READS_PER_TICK = 50;

export interface GroupView {
  name: string;
  /** Absent until a list has shown it. */
  listed?: Group;
  memory: GroupMemory;
  state: 'starting' | 'running' | 'stopping' | 'failed' | 'finished' | 'deleting';
  kind: 'cooperative' | 'plain' | 'unknown';
  checkIns: readonly CheckIn[];
  stopOrderedMs?: number;
  /** How long it took to start, on the tick that first sees it running. */
  startedInMs?: number;
  /** What its workers have completed since the last tick. */
  reported: { completed: number; workMs: number };
}

export function isCapacity({ state }: GroupView): boolean {
  return state === 'starting' || state === 'running';
}

/** Run state costs one GET a group. Those about to change come first, and the rest take turns. */
export function groupsToInspect(
  ours: readonly Group[],
  memory: Memory | undefined,
  signals: WorkerSignals,
  nowMs: number,
  tickMs: number,
): string[] {
  const stopping = new Set(signals.stopOrders.map((order) => order.group));
  const due = ours.flatMap(({ name, provisioning }) => {
    const known = memory && entry(memory.groups, name);
    const unreadMs = Math.abs(nowMs - (known?.runReadMs ?? 0));
    const changing = stopping.has(name) || known?.once || known?.run?.state !== 'running';
    const overdueMs = unreadMs - (changing ? 0 : REREAD_AFTER_TICKS * tickMs);
    return provisioning !== 'deleting' && overdueMs >= 0 ? [{ name, overdueMs }] : [];
  });
  return due
    .sort((a, b) => b.overdueMs - a.overdueMs)
    .slice(0, READS_PER_TICK)
    .map(({ name }) => name);
}

export function surveyGroups(moment: Moment): GroupView[] {
  const { config, estate, nowMs, before, memory } = moment;
  const checkIns = new Map<string, CheckIn[]>();
  for (const checkIn of estate.workers.checkIns) {
    append(checkIns, checkIn.group, checkIn);
  }
  const stopOrders = new Map(estate.workers.stopOrders.map((order) => [order.group, order.atMs]));
  const views: GroupView[] = [];
  const add = (name: string, known: GroupMemory, listed?: Group): void => {
    const view = viewOf(moment, name, known, listed, checkIns.get(name) ?? [], stopOrders.get(name));
    memory.groups[name] = view.memory;
    views.push(view);
  };

  for (const group of estate.groups.ok ? estate.groups.value : []) {
    if (group.owner === config.name) add(group.name, entry(before.groups, group.name) ?? adopt(moment, group), group);
  }
  for (const [name, known] of Object.entries(before.groups)) {
    const awaited = known.unlisted && Math.min(Math.abs(nowMs - known.sinceMs), known.awaitedMs ?? 0) < LIST_LAG_MS;
    if (entry(memory.groups, name)) continue;
    if (awaited || !estate.groups.ok) add(name, known);
    else if (known.unlisted) views.push(neverCame(name, known));
  }
  memory.groupsListed = before.groupsListed || estate.groups.ok;
  return views;
}

/** An order that got no answer and made no group. It counts as a failure once, and is then forgotten. */
function neverCame(name: string, known: GroupMemory): GroupView {
  const memory = { ...known, pricePerHour: 0, run: { state: 'starting', detail: 'ACI never listed it' } } as const;
  const reported = { completed: 0, workMs: 0 };
  return { name, memory, state: 'failed', kind: 'unknown', checkIns: [], reported };
}

function adopt({ estate, config, nowMs }: Moment, group: Group): GroupMemory {
  return {
    workload: group.workload ?? '',
    workers: group.workers,
    pricePerHour: groupPricePerHour(aciPricesFor(config, estate.catalog), 1, group),
    sinceMs: group.createdMs ?? nowMs,
    once: group.once,
    completed: 0,
    workMs: 0,
  };
}

function viewOf(
  moment: Moment,
  name: string,
  known: GroupMemory,
  listed: Group | undefined,
  checkIns: readonly CheckIn[],
  stopOrderedMs: number | undefined,
): GroupView {
  const { nowMs, config, before } = moment;
  const run = listed?.run ?? known.run;
  const running = run?.state === 'running' || (checkIns.length > 0 && !listed?.run);
  const heardMs = checkIns.length > 0 ? Math.max(...checkIns.map(({ atMs }) => atMs)) : undefined;
  const unheard = known.runningMs !== undefined && heardMs === known.heardMs;
  const watchedMs = clamp(nowMs - before.atMs, 0, 2 * config.tickMs);
  const silentMs = unheard ? (known.silentMs ?? 0) + watchedMs : 0;
  const memory: GroupMemory = {
    ...known,
    workers: listed && run?.ended ? listed.workers - run.ended.succeeded - run.ended.failed : known.workers,
    heardMs,
    silentMs,
    awaitedMs: !listed || (known.once && !running) ? (known.awaitedMs ?? 0) + watchedMs : undefined,
    sinceMs: Math.min(known.sinceMs, nowMs),
    unlisted: listed ? undefined : known.unlisted,
    surplusSinceMs: undefined,
    run,
    runReadMs: listed?.run ? nowMs : known.runReadMs,
    runningMs: known.runningMs !== undefined || running ? Math.min(known.runningMs ?? nowMs, nowMs) : undefined,
    completed: sum(checkIns, (checkIn) => checkIn.completed),
    workMs: sum(checkIns, (checkIn) => checkIn.workMs),
  };
  const silent = silentMs >= PLAIN_AFTER_TICKS * config.tickMs;
  const kind = checkIns.length > 0 ? 'cooperative' : silent ? 'plain' : 'unknown';
  // A worker that stops by itself ends its group. One that gave up on reaching Spillway could not say that it did.
  const quit = checkIns.some((checkIn) => checkIn.stopping) || (kind === 'cooperative' && run?.depleted === true);
  const told = (stopOrderedMs !== undefined && kind !== 'plain' && !known.once) || quit;
  const justStarted = run?.state === 'running' && known.run?.state !== 'running' && listed?.createdMs !== undefined;
  const gained = memory.completed > known.completed && memory.workMs > known.workMs;
  return {
    name,
    listed,
    memory,
    state: stateOf(moment, memory, listed, running, told),
    kind,
    checkIns,
    stopOrderedMs,
    startedInMs: justStarted ? (run.startedMs ?? nowMs) - memory.sinceMs : undefined,
    reported: {
      completed: gained ? memory.completed - known.completed : 0,
      workMs: gained ? memory.workMs - known.workMs : 0,
    },
  };
}

function stateOf(
  { nowMs }: Moment,
  memory: GroupMemory,
  listed: Group | undefined,
  running: boolean,
  toldToStop: boolean,
): GroupView['state'] {
  const justDeleted = Math.abs(nowMs - (memory.deletedMs ?? -Infinity)) < LIST_LAG_MS;
  if (listed?.provisioning === 'deleting' || justDeleted) return 'deleting';
  if (memory.run?.state === 'finished') return memory.run.ended?.succeeded === 0 ? 'failed' : 'finished';
  // A provisioning that has failed keeps trying, so the group may be running all the same.
  if (running) return toldToStop ? 'stopping' : 'running';
  const overdue = (memory.awaitedMs ?? nowMs - memory.sinceMs) > START_DEADLINE_MS.burst && listed?.run !== undefined;
  if (overdue || listed?.provisioning === 'failed' || memory.run?.state === 'crashing') return 'failed';
  return toldToStop ? 'stopping' : 'starting';
}
