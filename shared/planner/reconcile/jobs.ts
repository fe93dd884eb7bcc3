// A workload's Jobs. To the later stages they are the replicas of a Deployment, each of which will go by itself.
import type { Pod } from '../../model/cluster.js';
import type { Failure } from '../../model/failure.js';
import {
  DEFAULT_JOB_HISTORY,
  jobSetId,
  type CronJob,
  type Job,
  type JobHistory,
  type JobSet,
} from '../../model/jobs.js';
import { clamp, MINUTE_MS, sum } from '../../model/numbers.js';
import { backOffDoubling, backoffOf, forgetRefusals } from '../backoff.js';
import { entry, type JobsMemory } from '../memory.js';
import { followAdmission } from './admission.js';
import type { Ground, PodSet, Replicas, Survey } from './fleet.js';
import type { GroupView } from './groups.js';
import { sparesMessages } from './redeliveries.js';
import { START_DEADLINE_MS, timeScaleOf } from './start-times.js';
import { mayStillRun } from './workers.js';

/** One failure may be one bad message. */
const FAILURES_BEFORE_BACKING_OFF = 3;
const FIRST_BACK_OFF_MS = 30_000;
/** A Job's template cannot be changed, so one that has not started gives way sooner to a template that has been. */
const OUTDATED_DEADLINE_MS = 2 * MINUTE_MS;
/** A Job that has run for this long may hang. */
const OVERDUE = { serviceTimes: 10, atLeastMs: 5 * MINUTE_MS };

export interface Jobs {
  /** Absent while it cannot be read, or does not exist. */
  readonly cronJob?: CronJob;
  /** On the cluster: those that have yet to take their message and will, and those that have begun. */
  readonly starting: number;
  readonly running: number;
  /** Pods that may still run while there is no CronJob to go by. They count against the limits all the same. */
  readonly strays: number;
  /** The scheduler has no node for these, the newest first. They hold no message, so they may be withdrawn. */
  readonly unscheduled: readonly Job[];
  /** To be deleted: those that never started or must not be tried again, and finished ones past the CronJob's history limits. */
  readonly discarded: readonly Job[];
  /** Workers, on ACI too, that have run for far longer than a message takes. */
  readonly overdue: number;
  /** How many this tick may create: none during a back-off, and then one, until one succeeds. */
  readonly mostCreates: number;
}

type Sorted = Record<'placed' | 'pending' | 'lost' | 'terminating', Pod[]> &
  Record<'unscheduled' | 'stuck' | 'retrying', Job[]> &
  Record<'starting' | 'running' | 'replicas', number> & { awaitedMs: Record<string, number> };

export function surveyJobs(
  ground: Ground,
  survey: Survey,
  id: string,
  groups: readonly GroupView[],
): { jobs: Jobs; main?: Replicas } {
  const { estate, nodes } = ground;
  const { may, findings, memory } = survey;
  const pods = nodes.podsOf.get(jobSetId(id)) ?? [];
  const reading = entry(estate.jobs ?? {}, id) ?? { ok: true, value: { jobs: [] } };
  const strays = pods.filter(
    (pod) => !pod.terminating || mayStillRun(pod, nodes.byName.get(pod.node ?? ''), ground.nowMs),
  ).length;
  const none = { starting: 0, running: 0, strays, unscheduled: [], discarded: [], overdue: 0, mostCreates: 0 };
  may.releaseBurst = false;
  if (!reading.ok || !estate.cluster.ok) {
    survey.uncounted = true;
    findings.push({ kind: 'jobsUncounted', cronJob: id, failure: reading.ok ? undefined : reading.failure });
    return { jobs: none };
  }

  const { cronJob, jobs } = reading.value;
  const sorted = sortJobs(ground, reading.value, pods, memory.jobs);
  const { placed, pending, lost, terminating, unscheduled, stuck, retrying, starting, running, replicas } = sorted;
  const { failures, failed, cleared } = followFailures(ground, survey, reading.value, sorted);
  const discarded = [...stuck, ...pastHistory(jobs, pods, cronJob?.history ?? DEFAULT_JOB_HISTORY)];
  if (!cronJob) {
    may.buy = false;
    // A Job that it has left may have no pod yet.
    survey.uncounted = replicas + terminating.length > 0;
    findings.push({ kind: 'cronJobMissing', cronJob: id });
    return { jobs: { ...none, discarded } };
  }

  if (!cronJob.suspended) findings.push({ kind: 'cronJobRuns', cronJob: id });
  const backoff = backoffOf(ground.memory, `jobs:${survey.config.name}`, ground.nowMs);
  if (backoff) findings.push({ kind: 'jobsRefused', backoff });
  const suspect = failures >= FAILURES_BEFORE_BACKING_OFF || retrying.length > running;
  // Their retries are trial enough, and each one brings a message nearer to the dead-letter queue.
  const onTrial = suspect && retrying.length >= FAILURES_BEFORE_BACKING_OFF;
  if (onTrial) findings.push({ kind: 'jobsRetrying', jobs: retrying.length, example: retrying[0]?.id ?? id });
  const spares = sparesMessages(ground, survey, {
    failed: failed || retrying.length > 0 || groups.some(({ state }) => state === 'failed'),
    succeeded: cleared || groups.some((group) => group.memory.run?.ended?.succeeded),
  });
  if (spares) {
    may.buy = false;
    // Between two tries it holds no message, and each further try would use up a delivery.
    discarded.push(...retrying);
  }
  const overdue = overdueWorkers(ground, survey, pods, groups);
  // A Job is given all the time that it takes.
  const terms = { graceSeconds: Infinity, rollingOut: false, surge: 0 };
  const deployment = {
    id: jobSetId(id),
    replicas,
    template: cronJob.template,
    ...shapesOf(cronJob, jobs, pods),
    ...terms,
  };
  const found = { deployment, shape: deployment.shape, placed, displaced: [], pending, lost, terminating };
  const main = followAdmission(ground.nowMs, survey, found);
  memory.stable = main.deployment.template;
  const mostCreates = backoff || onTrial || spares ? 0 : suspect ? 1 : Infinity;
  return {
    main,
    jobs: { cronJob, starting, running, strays: 0, unscheduled, discarded, overdue, mostCreates },
  };
}

/** A Job on a node that is being drained needs no successor, and so counts as a worker that is stopping. */
function sortJobs(ground: Ground, { cronJob, jobs }: JobSet, pods: readonly Pod[], known?: JobsMemory): Sorted {
  const { nodes, nowMs, before, config } = ground;
  const watchedMs = clamp(nowMs - before.atMs, 0, 2 * config.tickMs);
  const counts = { starting: 0, running: 0, replicas: 0, awaitedMs: {} };
  const sorted: Sorted = {
    placed: [],
    pending: [],
    lost: [],
    terminating: [],
    unscheduled: [],
    stuck: [],
    retrying: [],
    ...counts,
  };
  const podOf = new Map(pods.filter((pod) => !pod.terminating).map((pod) => [pod.job, pod]));
  const active = jobs.filter(({ state }) => state === 'active').sort((a, b) => b.createdMs - a.createdMs);
  const serving = new Set<Pod | undefined>();
  for (const job of active) {
    const pod = podOf.get(job.id);
    const on = nodes.byName.get(pod?.node ?? '');
    if (pod?.ready && on?.node.ready && on.leaving) {
      sorted.running++;
      continue;
    }
    const current = job.revision === cronJob?.template.revision;
    serving.add(pod);
    sorted.replicas++;
    if (pod) (pod.node === undefined ? sorted.pending : on?.node.ready ? sorted.placed : sorted.lost).push(pod);
    if (pod?.node !== undefined && !on?.node.ready) continue;
    if (pod?.ready) sorted.running++;
    else if (pod?.unschedulable !== undefined) sorted.unscheduled.push(job);
    else if (pod?.crashing || (job.failedPods > 0 && !pod)) {
      // Kubernetes tries it again, and fails it at its `backoffLimit`.
      sorted.starting++;
      if (current) sorted.retrying.push(job);
    } else {
      const sinceMs = Math.max(job.createdMs, pod?.createdMs ?? 0, on?.node.readyChangedMs ?? 0);
      const awaitedMs = Math.min(nowMs - sinceMs, (known?.awaitedMs?.[job.id] ?? 0) + watchedMs);
      sorted.awaitedMs[job.id] = Math.max(0, awaitedMs);
      if (awaitedMs > (current ? START_DEADLINE_MS.pod : OUTDATED_DEADLINE_MS)) sorted.stuck.push(job);
      else sorted.starting++;
    }
  }
  sorted.terminating = pods.filter(
    (pod) => !serving.has(pod) && mayStillRun(pod, nodes.byName.get(pod.node ?? ''), nowMs),
  );
  const rankOf = ({ node = '' }: Pod): number => nodes.byName.get(node)?.rank ?? 0;
  sorted.placed.sort((a, b) => Number(b.ready) - Number(a.ready) || rankOf(a) - rankOf(b));
  return sorted;
}

/** Counts each Job that ends once, and returns how many have failed in a row. A new template starts afresh. */
function followFailures(
  { memory: shared, nowMs, config: { tickMs } }: Ground,
  { config, memory, findings }: Survey,
  { cronJob, jobs }: JobSet,
  { stuck, awaitedMs }: Sorted,
): { failures: number; failed: boolean; cleared: boolean } {
  const scope = `jobs:${config.name}` as const;
  const known: JobsMemory = memory.jobs ?? { ended: [], unconfirmed: [], failures: 0 };
  const revision = cronJob?.template.revision;
  const ended = [...jobs.filter(({ state }) => state !== 'active'), ...stuck];
  const counted = new Set(known.ended);
  const fresh = ended.filter((job) => !counted.has(job.id));
  const failed = fresh.filter((job) => job.state !== 'succeeded' && job.revision === revision);
  const cleared = fresh.some(({ state }) => state === 'succeeded') || revision !== memory.stable?.revision;
  const failures = cleared ? 0 : known.failures + failed.length;
  const listed = new Set(jobs.map(({ id }) => id.split('/')[1]));
  const unconfirmed = known.unconfirmed.filter((name) => !listed.has(name));
  memory.jobs = { ended: ended.map(({ id }) => id), unconfirmed, awaitedMs, failures };
  if (cleared) forgetRefusals(shared, scope);

  const [example] = failed;
  if (!example) return { failures, failed: false, cleared };
  const cause = example.state === 'failed' ? (example.cause ?? 'its pod failed') : 'it did not start in time';
  findings.push({ kind: 'jobFailed', jobs: failed.length, example: example.id, cause });
  if (failures >= FAILURES_BEFORE_BACKING_OFF) {
    const failure: Failure = { kind: 'invalid', message: `${failures} Jobs in a row failed: ${cause}` };
    backOffDoubling(shared, scope, failure, nowMs, FIRST_BACK_OFF_MS * timeScaleOf(tickMs));
  }
  return { failures, failed: true, cleared };
}

/** One whose pod is still stopping is left until that is gone. */
function pastHistory(jobs: readonly Job[], pods: readonly Pod[], history: JobHistory): Job[] {
  const withPod = new Set(pods.map(({ job }) => job));
  return (['succeeded', 'failed'] as const).flatMap((state) =>
    jobs
      .filter((job) => job.state === state && !withPod.has(job.id))
      .sort((a, b) => (b.endedMs ?? b.createdMs) - (a.endedMs ?? a.createdMs))
      .slice(history[state]),
  );
}

/** The newest pod of the current template shows what admission adds. Its labels and preferences are its own Job's. */
function shapesOf(
  { shape, template }: CronJob,
  jobs: readonly Job[],
  pods: readonly Pod[],
): Pick<PodSet, 'shape' | 'templateShape'> {
  const current = new Set<string | undefined>(
    jobs.flatMap((job) => (job.revision === template.revision ? job.id : [])),
  );
  const [seen] = pods.filter(({ job }) => current.has(job)).sort((a, b) => b.createdMs - a.createdMs);
  const { labels, preferredNodeTerms } = shape;
  return seen ? { shape: { ...seen.shape, labels, preferredNodeTerms }, templateShape: shape } : { shape };
}

function overdueWorkers(ground: Ground, survey: Survey, pods: readonly Pod[], groups: readonly GroupView[]): number {
  const { config, findings } = survey;
  const forMs = Math.max(OVERDUE.atLeastMs, OVERDUE.serviceTimes * config.messageTimeMs);
  const sinceMs = ground.nowMs - forMs;
  const onNodes = pods.filter(({ ready, readyMs, createdMs }) => ready && (readyMs ?? createdMs) < sinceMs);
  const onAci = groups.filter(({ state, memory }) => state === 'running' && (memory.runningMs ?? Infinity) < sinceMs);
  const workers = onNodes.length + sum(onAci, ({ memory }) => memory.workers);
  const example = onNodes[0]?.job ?? onAci[0]?.name;
  // Those of a floor may only be waiting for a message.
  if (example && workers > config.workers.min) findings.push({ kind: 'jobsOverdue', workers, example, forMs });
  return workers;
}
