// Several workloads that want the same room, nodes, money, limit or creates.
import { describe, expect, it } from 'vitest';
import { agentPool, deployment } from '../../../lab/simulator/builders.js';
import { NO_BURST, refuse, Rig, type Given } from '../../rig.js';

const USUAL = { targetWait: '1m', messageTime: '1m', workers: { max: 50 } };
const ROOM_FOR_TWELVE = { pools: [agentPool('work', 4)], config: { pools: { work: { min: 4, max: 4 } } } };
/** A worker costs just under 5 cents an hour on ACI. */
const BUDGET_FOR_TWELVE = { pools: [], config: { budget: { perHour: 0.6 } } };
const LIMIT_OF_TWELVE = { config: { limits: { database: { workers: 12, workloads: ['orders', 'mail', 'video'] } } } };

/** `orders`, `mail` and `video`, each with the keys in `all` and then its own. */
function three(given: Given, all: object, own: Record<string, object> = {}) {
  const keys = (name) => ({ queue: name, deployment: `shop/${name}`, ...USUAL, ...all, ...own[name] });
  return new Rig({
    ...given,
    orders: keys('orders'),
    config: { ...given.config, workloads: { mail: keys('mail'), video: keys('video') } },
    items: ['mail', 'video'].map((name) => deployment(name, 0, { terminationGracePeriodSeconds: 7200, ...given.pod })),
  });
}

function workers(rig: Rig) {
  const live = [...rig.world.workers.live].filter(({ stoppedMs }) => stoppedMs === undefined);
  return ['orders', 'mail', 'video'].map((name) => live.filter(({ workload }) => workload === name).length);
}

it('takes room back from a workload that could ask the cluster autoscaler for more', async () => {
  const pools = [agentPool('work', 4, { enableAutoScaling: true, minCount: 4, maxCount: 6 })];
  const config = { pools: { work: { scaledBy: 'clusterAutoscaler', max: 4 } } };
  const rig = three({ pools, config }, NO_BURST, { mail: { targetWait: '10m', messageTime: '2m' } });
  rig.send(1000);
  await rig.run('6m');
  expect(workers(rig)).toEqual([12, 0, 0]);
  rig.config = { ...rig.config, pools: { work: { ...rig.config.pools.work, max: 5 } } };
  rig.send(1000, {}, 'mail');
  await rig.run('15m');
  expect(workers(rig).toSorted((a, b) => a - b)).toEqual([0, 7, 8]);
});

describe.each([
  ['room', ROOM_FOR_TWELVE, NO_BURST],
  ['a budget', BUDGET_FOR_TWELVE, {}],
  ['a limit', LIMIT_OF_TWELVE, {}],
])('%s for twelve workers, all of them taken by the first to come', (_, given, all) => {
  async function contest(own: Record<string, object>, floor?: number) {
    const rig = three(given, all, own);
    rig.send(1000);
    await rig.run('6m');
    expect(workers(rig)).toEqual([12, 0, 0]);
    for (const queue of ['mail', 'video']) rig.send(1000, {}, queue);
    if (floor) rig.override({ min: floor }, 'video');
    await rig.run('10m', () => expect(rig.world.workers.live.size).toBeLessThanOrEqual(12));
    expect(rig.world.ledger.cutOffs).toEqual([]);
    return workers(rig);
  }

  it('is shared evenly among equals', async () => {
    expect(await contest({})).toEqual([4, 4, 4]);
  });

  it('goes to a higher priority', async () => {
    expect(await contest({ mail: { priority: 10 } })).toEqual([0, 12, 0]);
  });

  it('goes to a floor before a higher priority', async () => {
    expect(await contest({ mail: { priority: 10 } }, 3)).toEqual([0, 9, 3]);
  });
});

describe.each([
  ['room', ROOM_FOR_TWELVE],
  ['a limit', LIMIT_OF_TWELVE],
])('%s that is held by pods whose messages outlast their grace period', (_, given) => {
  async function contest(orders: object) {
    const rig = three({ ...given, pod: { terminationGracePeriodSeconds: 30 } }, NO_BURST, { orders });
    rig.send(1000);
    await rig.run('6m');
    rig.send(1000, {}, 'mail');
    await rig.run('3m');
    expect([workers(rig), rig.world.ledger.cutOffs]).toEqual([[12, 0, 0], []]);
    await rig.run('7m');
    return workers(rig);
  }

  it('is shared once the other workload is starved', async () => {
    expect(await contest({})).toEqual([6, 6, 0]);
  });

  it('is kept where a message that is cut off would be lost', async () => {
    expect(await contest({ receiveMode: 'receiveAndDelete' })).toEqual([12, 0, 0]);
  });
});

it('adds no worker under a shared limit while pods that count against it cannot be read', async () => {
  const container = { image: 'contoso.azurecr.io/mail:1', cpu: 1, memoryGB: 1 };
  const rig = new Rig({
    pools: [agentPool('work', 3)],
    orders: { ...NO_BURST, workers: { max: 9 } },
    config: {
      limits: { database: { workers: 12, workloads: ['orders', 'mail'] } },
      workloads: { mail: { queue: 'mail', container, ...USUAL } },
    },
  });
  rig.send(1000);
  await rig.run('1m');
  refuse(rig.ports.aks.cluster, 'read');
  rig.send(1000, {}, 'mail');
  await rig.run('5m');
  expect(workers(rig)).toEqual([9, 0, 0]);
  expect(rig.said()).toMatch(/pods that share limit database could not be counted/);
});

it('buys one node for three workloads, none of which would repay it alone', async () => {
  const given = { config: { prices: { pools: { work: 0.1 } } } };
  const [alone, together] = [three(given, {}), three(given, {})];
  alone.pin(1);
  for (const name of ['orders', 'mail', 'video']) together.override({ workers: 1 }, name);
  for (const rig of [alone, together]) await rig.run('10m');
  expect([alone.count(), alone.groups.length]).toEqual([0, 1]);
  expect([together.count(), together.groups.length, workers(together)]).toEqual([1, 0, [1, 1, 1]]);
});

it('keeps creates for the others when a flood on one queue could use them all', async () => {
  const rig = three({ pools: [], pod: { cpu: '3' } }, { workers: { max: 500 } });
  rig.send(2000);
  await rig.run('1m');
  expect(rig.said()).toMatch(/^rateLimit:/m);
  for (const queue of ['mail', 'video']) rig.send(1, {}, queue);
  await rig.tick();
  const [orders, ...others] = workers(rig);
  expect([orders! > 90, others]).toEqual([true, [1, 1]]);
});

describe.each([
  ['a budget', BUDGET_FOR_TWELVE],
  ['a limit', { ...LIMIT_OF_TWELVE, pools: [] }],
])('%s for twelve workers', (_, given) => {
  it('is lent by workloads whose messages can wait, and given back in time for them', async () => {
    const patient = { targetWait: '30m' };
    const rig = three(given, {}, { mail: patient, video: patient });
    rig.send(1000);
    const sent = ['mail', 'video'].map((queue) => rig.world.queues.get(queue).send({}));
    await rig.run('20m');
    expect(workers(rig)).toEqual([12, 0, 0]);
    await rig.run('10m');
    expect(sent.map(({ startedMs }) => startedMs !== undefined)).toEqual([true, true]);
    expect(rig.world.ledger.cutOffs).toEqual([]);
  });
});

describe('a budget', () => {
  it("is shared less the system pool's last node, which it counts but nobody can give back", async () => {
    const catalog = { sizes: {}, vmPrices: { standard_d4s_v5: { linux: 0.6 } } };
    const config = { pools: { system: { min: 0, max: 1 } }, budget: { perHour: 1.2 } };
    const rig = three({ pools: [], config, snapshot: { catalog } }, {});
    rig.send(1000);
    await rig.run('6m');
    for (const queue of ['mail', 'video']) rig.send(1000, {}, queue);
    await rig.run('10m');
    expect(workers(rig)).toEqual([4, 4, 4]);
  });

  it.each([
    [0.1, [1, 1, 0]],
    [0.25, [2, 2, 1]],
  ])(
    'of $%s an hour is used up, though it does not divide evenly, and no worker changes hands',
    async (perHour, expected) => {
      const rig = three({ pools: [], config: { budget: { perHour } } }, {});
      for (const queue of ['orders', 'mail', 'video']) rig.send(1000, {}, queue);
      await rig.run('20m');
      expect(workers(rig)).toEqual(expected);
      expect([...rig.world.workers.all]).toHaveLength([...rig.world.workers.live].length);
    },
  );

  it('does not leave the free room with the first to come, on top of its share', async () => {
    const config = { ...ROOM_FOR_TWELVE.config, budget: { perHour: 0.15 } };
    const rig = three({ ...ROOM_FOR_TWELVE, config }, {});
    rig.send(1000);
    await rig.run('6m');
    for (const queue of ['mail', 'video']) rig.send(1000, {}, queue);
    await rig.run('15m');
    expect(workers(rig)).toEqual([5, 5, 5]);
  });

  it('buys nothing for the others in the tick in which a waiver uses it up', async () => {
    const rig = three(BUDGET_FOR_TWELVE, {});
    rig.send(1000, {}, 'video');
    rig.override({ workers: 14, waiveBudget: true });
    await rig.tick();
    expect(workers(rig)).toEqual([14, 0, 0]);
  });
});
