import { describe, expect, test } from 'vitest';
import { agentPool, cronJob } from '../../../lab/simulator/builders.js';
import { ServiceError } from '../../../shared/model/failure.js';
import { intercept, MINUTE, NO_BURST, refuse, Rig, type Given } from '../../rig.js';

const JOB = { deployment: undefined, job: 'shop/render' };
/** Room for six Jobs on nodes that run anyway, and no more to buy. */
const PAID = { pools: [agentPool('work', 2)], config: { pools: {} } };

function rigOf({ orders, job, ...given }: Given & { job?: object } = {}) {
  return new Rig({ ...PAID, ...given, orders: { ...JOB, ...orders }, items: [cronJob('render', given.pod, job)] });
}

const jobsOf = (rig: Rig, state?: string) =>
  rig.world.cluster.jobSet('shop/render').jobs.filter((job) => !state || job.state === state);
const onAci = (rig: Rig) => rig.done('createGroup').reduce((total, { workers }) => total + workers, 0);

function send(rig: Rig, messages: number, minutes = (_index: number) => 5) {
  return Array.from({ length: messages }, (_, i) => rig.queue.send({ durationMs: minutes(i) * MINUTE }));
}
const waits = (sent) => sent.map(({ startedMs, peeked }) => (startedMs - peeked.enqueuedMs) / 1000);

function setImage(rig: Rig, image: string) {
  const containers = cronJob('render', { image }).spec!.jobTemplate.spec!.template.spec!.containers;
  rig.world.cluster.patch('CronJob', 'shop/render', {
    spec: { jobTemplate: { spec: { template: { spec: { containers } } } } },
  });
}

describe('a Job is started', () => {
  test.each(['peekLock', 'receiveAndDelete'])('for each message, and none for one in hand: %s', async (receiveMode) => {
    const rig = rigOf({ orders: { receiveMode } });
    send(rig, 1);
    await rig.run('2m');
    expect(rig.done('createJob')).toHaveLength(1);
    const later = send(rig, 4);
    await rig.run('20m');
    expect(waits(later)).toEqual([10, 10, 10, 10]);
    expect([rig.done('createJob').length, onAci(rig), rig.queue.totals.completed]).toEqual([5, 0, 5]);
    expect(jobsOf(rig).map(({ state }) => state)).toEqual(['succeeded', 'succeeded', 'succeeded']);
  });

  test('on room that comes free, where the target can wait for it', async () => {
    const rig = rigOf({ orders: { targetWait: '20m' } });
    const sent = send(rig, 15);
    await rig.run('25m');
    expect([rig.done('createJob').length, onAci(rig)]).toEqual([15, 0]);
    expect(Math.max(...waits(sent))).toBeLessThan(20 * 60);
  });

  test.each([0.25, 5])('on ACI in time where it cannot, for messages of %d minutes', async (minutes) => {
    const rig = rigOf({ orders: { targetWait: '2m', messageTime: minutes * 60, workers: { max: 60 } } });
    const sent = send(rig, 50, (i) => minutes * (0.6 + (i % 5) / 5));
    await rig.run('15m');
    expect(waits(sent).filter((seconds) => seconds > 120).length).toBeLessThanOrEqual(2);
    expect(rig.done('createJob').length + onAci(rig)).toBe(50);
    expect([rig.groups, rig.done('stopGroup'), rig.world.ledger.cutOffs]).toEqual([[], [], []]);
  });

  test('on new nodes for a lasting stream, which go once their Jobs have ended', async () => {
    const rig = rigOf({ pools: [agentPool('work', 0)], config: { drain: { timeout: '1m' } } });
    await rig.run('30m', () => send(rig, 1));
    expect(rig.count()).toBeGreaterThanOrEqual(5);
    // A trickle goes on, so that every node would always have a Job if none were cordoned.
    let ticks = 0;
    await rig.run('50m', () => send(rig, Number(++ticks % 4 === 0)));
    expect(rig.count()).toBeLessThanOrEqual(3);
    await rig.until(() => rig.count() === 0);
    expect([rig.outcomes('evictPod'), rig.world.ledger.cutOffs]).toEqual([[], []]);
    expect(rig.queue.totals.completed).toBe(170);
  });

  test('on paid room for a floor, once the Job on a node that is drained has ended', async () => {
    const pools = [agentPool('work', 0), agentPool('spare', 1)];
    const rig = rigOf({
      pools,
      config: { pools: { work: { max: 5 } } },
      orders: { ...NO_BURST, workers: { min: 1, max: 10 } },
    });
    const cordon = (unschedulable) => {
      for (const { name, pool } of rig.world.cluster.read().nodes)
        if (pool === 'spare') rig.world.cluster.patch('Node', name, { spec: { unschedulable } });
    };
    cordon(true);
    await rig.until(() => rig.count() === 1 && rig.done('createJob').length > 0);
    send(rig, 1, () => 20);
    await rig.run('5m');
    cordon(false);
    await rig.until(() => rig.count() === 0, '25m');
    expect([rig.done('drainNode').length, rig.done('restoreNode')]).toEqual([1, []]);
  });

  test('as a Pending pod, to ask the cluster autoscaler for a node', async () => {
    const pools = [agentPool('work', 0, { enableAutoScaling: true, minCount: 0, maxCount: 9 })];
    const config = { pools: { work: { max: 9, scaledBy: 'clusterAutoscaler' } } };
    const rig = rigOf({ pools, config, orders: NO_BURST });
    send(rig, 6);
    await rig.until(() => rig.queue.totals.completed === 6, '10m');
    expect([rig.count(), rig.done('createJob').length, rig.outcomes('growPool')]).toEqual([2, 6, []]);
    await rig.until(() => rig.count() === 0, '20m');
  });

  test('once for a message that ACI takes while its first Job has no node', async () => {
    const rig = rigOf({ orders: { targetWait: '3m' } });
    const sent = send(rig, 2);
    intercept(rig.ports.aks.jobs, 'create', (call) => {
      for (const { name } of rig.world.cluster.read().nodes)
        rig.world.cluster.patch('Node', name, { spec: { unschedulable: true } });
      return call();
    });
    await rig.run('4m');
    expect([jobsOf(rig), onAci(rig)]).toEqual([[], 2]);
    expect(Math.max(...waits(sent))).toBeLessThanOrEqual(180);
  });

  test('once, though the clock is hours ahead of the cluster’s while it starts', async () => {
    const rig = rigOf({ config: { pools: {}, simulation: { podStart: '50s' } } });
    rig.skewMs = 180 * MINUTE;
    send(rig, 2);
    await rig.run('2m');
    expect([rig.done('createJob').length, rig.outcomes('deleteJob'), onAci(rig), rig.queue.locked]).toEqual([
      2,
      [],
      0,
      2,
    ]);
  });

  test('only on paper in observe mode', async () => {
    const rig = rigOf({ orders: { mode: 'observe' } });
    send(rig, 2);
    await rig.tick();
    expect([rig.decision.withheld.map(({ type }) => type), jobsOf(rig)]).toEqual([['createJob', 'createJob'], []]);
  });

  test('for a floor, and replaced when it ends', async () => {
    const rig = rigOf({ orders: { workers: { min: 2, max: 9 } } });
    await rig.run('5m', () => expect(jobsOf(rig, 'active').length).toBeLessThanOrEqual(2));
    expect(rig.done('createJob')).toHaveLength(8);
  });

  test('only within workers.max and the ramp, and not in a pause', async () => {
    const rig = rigOf({ orders: { workers: { max: 9, rampPerMinute: 4 } } });
    send(rig, 40);
    await rig.run('1m');
    expect(rig.workers).toBe(4);
    await rig.run('8m', () => expect(rig.workers).toBeLessThanOrEqual(9));
    expect(onAci(rig)).toBeGreaterThan(0);
    rig.override({ paused: true });
    const started = rig.world.workers.all.length;
    await rig.run('10m');
    expect(rig.world.workers.all).toHaveLength(started);
  });

  test('once only, though the request of a tick that got no answer arrives late', async () => {
    const rig = rigOf();
    const late: (() => unknown)[] = [];
    const mend = intercept(rig.ports.aks.jobs, 'create', (call) => {
      late.push(call);
      throw new ServiceError({ kind: 'unavailable', message: 'No answer came.' });
    });
    send(rig, 3);
    await rig.tick();
    mend();
    await rig.tick();
    for (const arrive of late) await arrive();
    expect([late.length, jobsOf(rig).length]).toEqual([3, 3]);
  });
});

describe('a Job is never scaled in', () => {
  test.each([{ workers: 0 }, { max: 0 }])('by the override %j', async (override) => {
    const rig = rigOf();
    send(rig, 12, () => 20);
    await rig.run('2m');
    rig.override(override);
    await rig.run('25m');
    expect([rig.queue.totals.completed, rig.groups, rig.world.ledger.cutOffs]).toEqual([12, [], []]);
  });

  test('when its workload is removed, and on ACI its bill ends with no tick', async () => {
    const rig = rigOf();
    send(rig, 12, () => 30);
    await rig.run('2m');
    rig.config = { ...rig.config, workloads: [] };
    await rig.run('20m');
    rig.wait('15m');
    expect(rig.queue.totals.completed).toBe(12);
    expect([...rig.world.ledger.billing].filter(({ kind }) => kind === 'aci')).toEqual([]);
    await rig.run('2m');
    expect(rig.groups).toEqual([]);
  });

  test('but one on ACI is ended by the deadline of its template', async () => {
    const rig = rigOf({ pools: [], job: { activeDeadlineSeconds: 600 } });
    send(rig, 1, () => 60);
    await rig.until(() => rig.done('deleteGroup').length > 0, '13m');
    expect(rig.world.ledger.cutOffs).toHaveLength(1);
    expect(rig.said()).toMatch(/jobFailed: .* deadline of 10 min/);
  });

  test('and one that hangs keeps no later message waiting', async () => {
    const rig = rigOf({ orders: { messageTime: '20s' } });
    send(rig, 1, () => 600);
    await rig.run('15m');
    expect(rig.said()).toMatch(/jobOverdue: 1 Job still ran/);
    rig.send(3, { durationMs: 20_000 });
    await rig.until(() => rig.queue.totals.completed === 3, '3m');
  });
});

describe('Jobs that fail', () => {
  test('get no company while Kubernetes retries them, unless the template has changed', async () => {
    const rig = rigOf({ orders: NO_BURST, job: { backoffLimit: 6 } });
    const { workers, timeline } = rig.world;
    workers.on('start', (worker) => timeline.after(1000, () => workers.crash(worker)));
    send(rig, 3);
    await rig.run('2m');
    send(rig, 20);
    await rig.run('1m');
    expect(rig.done('createJob')).toHaveLength(3);
    expect(rig.said()).toMatch(/jobsBackOff: Kubernetes is retrying 3 Jobs/);
    setImage(rig, 'mended:1');
    await rig.tick();
    expect(rig.done('createJob').length).toBeGreaterThan(3);
  });

  test.each([
    ['on nodes', { orders: NO_BURST }, /jobsBackOff: .* Jobs in a row failed/, 18],
    ['on ACI', { pools: [] }, /aciRefused: .* groups in a row failed/, 12],
  ])('are tried less and less %s, until one succeeds', async (_, given, said, most) => {
    const rig = rigOf({ ...given, job: { backoffLimit: 0, ttlSecondsAfterFinished: 0 } });
    const { workers, timeline } = rig.world;
    const crash = (worker) => timeline.after(1000, () => workers.crash(worker));
    workers.on('start', crash);
    send(rig, 6, () => 1);
    await rig.run('30m');
    expect(rig.said()).toMatch(said);
    expect(workers.all.length).toBeLessThanOrEqual(most);
    expect(jobsOf(rig, 'failed').length).toBeLessThanOrEqual(1);
    workers.off('start', crash);
    await rig.until(() => rig.queue.totals.completed === 6, '18m');
  });

  test.each([2, 6])(
    'use up no message in half an hour, though retried %i times and with the state lost',
    async (backoffLimit) => {
      const rig = rigOf({ job: { backoffLimit, ttlSecondsAfterFinished: 0 } });
      const { workers, timeline } = rig.world;
      const crash = (worker) => timeline.after(1000, () => workers.crash(worker));
      workers.on('start', crash);
      send(rig, 6, () => 1);
      for (let times = 0; times < 2; times++) {
        await rig.run('15m');
        rig.world.stores.empty();
      }
      expect(rig.queue.totals.deadLettered).toBe(0);
      workers.off('start', crash);
      await rig.until(() => rig.queue.totals.completed === 6, '18m');
    },
  );

  test('to start are replaced soon after the template is mended', async () => {
    const rig = rigOf({ orders: NO_BURST, pod: { image: 'bad:1' } });
    rig.world.brokenImages.add('bad:1');
    send(rig, 4, () => 1);
    await rig.run('3m');
    expect(rig.done('createJob')).toHaveLength(4);
    setImage(rig, 'good:1');
    await rig.until(() => rig.queue.totals.completed === 4, '2m');
  });

  test('to be created leave the messages to ACI', async () => {
    const rig = rigOf({ orders: { targetWait: '2m' } });
    refuse(rig.ports.aks.jobs, 'create', { kind: 'forbidden', message: 'jobs.batch is forbidden' });
    const sent = send(rig, 3);
    await rig.run('3m');
    expect(rig.said(true)).toMatch(/jobsBackOff: .*jobs.batch is forbidden/);
    expect(Math.max(...waits(sent))).toBeLessThanOrEqual(120);
  });
});

test('Jobs share a limit evenly with a Deployment that comes later', async () => {
  const mail = { queue: 'mail', deployment: 'shop/orders', targetWait: '1m', messageTime: '5m', workers: { max: 20 } };
  const limits = { db: { workers: 10, workloads: ['orders', 'mail'] } };
  const rig = rigOf({ config: { pools: {}, limits, workloads: { mail } } });
  send(rig, 100, (i) => 3 + (i % 5));
  await rig.run('3m');
  rig.send(100, { durationMs: 5 * MINUTE }, 'mail');
  await rig.run('10m', () => expect(rig.workers).toBeLessThanOrEqual(10));
  expect([...rig.world.workers.live].filter(({ workload }) => workload === 'mail')).toHaveLength(5);
});

test('Jobs that cannot be counted stop their own workload alone', async () => {
  const mail = { queue: 'mail', deployment: 'shop/orders', targetWait: '1m', workers: { max: 3 } };
  const rig = rigOf({ config: { pools: {}, workloads: { mail } } });
  refuse(rig.ports.aks.jobs, 'read', { kind: 'forbidden', message: 'cronjobs.batch is forbidden' });
  send(rig, 3);
  rig.send(3, { durationMs: 5 * MINUTE }, 'mail');
  await rig.run('1m');
  expect(rig.said()).toMatch(/estateUnreadable: The Jobs of shop\/render .*cronjobs.batch is forbidden/);
  expect([rig.replicas(), rig.workers]).toEqual([3, 3]);
});

test.each([
  ['they cannot be listed', (rig: Rig) => refuse(rig.ports.aks.jobs, 'read')],
  ['their CronJob is gone', (rig: Rig) => rig.world.cluster.delete('CronJob', 'shop/render')],
])('Jobs past a lowered maximum still count against a shared limit when %s', async (_, loseSight) => {
  const mail = { queue: 'mail', deployment: 'shop/orders', targetWait: '1m', workers: { max: 20 } };
  const limits = { db: { workers: 8, workloads: ['orders', 'mail'] } };
  const rig = rigOf({ pools: [agentPool('work', 4)], config: { pools: {}, limits, workloads: { mail } } });
  send(rig, 6, () => 30);
  await rig.run('2m');
  const lowered = (one) => (one.job ? { ...one, workers: { ...one.workers, max: 2 } } : one);
  rig.config = { ...rig.config, workloads: rig.config.workloads.map(lowered) };
  loseSight(rig);
  rig.send(100, { durationMs: 5 * MINUTE }, 'mail');
  await rig.run('3m');
  expect([rig.replicas(), rig.workers]).toEqual([2, 8]);
});

test('a CronJob that is missing or not suspended is named', async () => {
  const rig = rigOf();
  send(rig, 1);
  rig.world.cluster.patch('CronJob', 'shop/render', { spec: { suspend: false } });
  await rig.tick();
  expect(rig.said()).toMatch(/cronJobRuns: CronJob shop\/render/);
  rig.world.cluster.delete('CronJob', 'shop/render');
  send(rig, 1);
  await rig.run('6m');
  expect(rig.said()).toMatch(/cronJobMissing: CronJob shop\/render/);
  expect([rig.done('createJob').length, onAci(rig), rig.queue.totals.completed]).toEqual([1, 0, 1]);
});
