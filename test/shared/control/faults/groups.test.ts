import { describe, expect, it } from 'vitest';
import { agentPool, containerGroup } from '../../../../lab/simulator/builders.js';
import { ServiceError } from '../../../../shared/model/failure.js';
import { calls, HOUR, intercept, MINUTE, refuse, Rig } from '../../../rig.js';

const ACI_ONLY = { pools: [] };
const PLAIN = { pools: [], orders: { burst: { drainTimeout: '10m' } }, config: { simulation: { workers: 'plain' } } };
const IMAGE = 'contoso.azurecr.io/orders:1';

function ours(name: string, exited = false) {
  const group = containerGroup(name, { 'spillway-owner': 'spillway', 'spillway-workload': 'orders' }, IMAGE);
  const instanceView = { currentState: exited ? { state: 'Terminated', exitCode: 0 } : { state: 'Running' } };
  return { ...group, containers: group.containers.map((container) => ({ ...container, instanceView })) };
}

describe('bursting', () => {
  const ROOM_FOR_SIX = { pools: [agentPool('work', 2)], config: { pools: { work: { min: 2, max: 20 } } } };

  it('uses no ACI while nodes have room', async () => {
    const rig = new Rig(ROOM_FOR_SIX);
    rig.send(4);
    await rig.run('10m');
    expect([rig.done('createGroup'), rig.queue.totals.completed]).toEqual([[], 4]);
  });

  it.each([
    ['missing', 6],
    ['forbidden', 0],
  ] as const)('with a resource group that is %s, runs %i pods', async (kind, pods) => {
    const rig = new Rig(ROOM_FOR_SIX);
    refuse(rig.ports.groups, 'list', { kind });
    rig.pin(6);
    await rig.tick();
    expect(rig.replicas()).toBe(pods);
    expect(rig.said()).toMatch(/estateUnreadable/);
  });

  it('bridges a long need on ACI, and hands over to cheaper nodes', async () => {
    const rig = new Rig(ROOM_FOR_SIX);
    rig.override({ workers: 21, untilMs: rig.world.nowMs + 3 * HOUR });
    await rig.tick();
    expect([rig.replicas(), rig.groups.length, rig.count()]).toEqual([6, 15, 7]);
    await rig.run('8m');
    expect([rig.replicas(), rig.groups.length]).toEqual([21, 0]);
  });

  it('buys no node for a short need', async () => {
    const rig = new Rig(ROOM_FOR_SIX);
    rig.override({ workers: 21, untilMs: rig.world.nowMs + 2 * MINUTE });
    await rig.run('10m');
    expect([rig.done('createGroup').length, rig.done('growPool')]).toEqual([15, []]);
  });

  it('stops at the real quota, and reports the shortfall', async () => {
    const rig = new Rig({ ...ACI_ONLY, snapshot: { quotas: { vmCores: {}, aciCores: { limit: 10, used: 0 } } } });
    rig.pin(11);
    await rig.run('3m');
    expect(rig.outcomes('createGroup').map(({ status }) => status)).toEqual(Array(10).fill('done'));
    expect(rig.said()).toMatch(/quota: .*ACI quota/);
  });

  it('backs off a size that the region has no room for, and buys dearer nodes instead', async () => {
    const small = { queue: 'mail', container: { image: IMAGE, cpu: 1 }, targetWait: '1m', workers: { min: 1, max: 1 } };
    const rig = new Rig({ pod: { cpu: '3' }, config: { prices: { pools: { work: 5 } }, workloads: { mail: small } } });
    intercept(rig.ports.groups, 'create', (call, { cpu }) => {
      rig.world.groups.fault = cpu > 1 ? 'noCapacity' : undefined;
      return call();
    });
    rig.pin(2);
    await rig.run('45s');
    expect([rig.count(), rig.groups.map(({ workload }) => workload)]).toEqual([2, ['mail']]);
    await rig.run('5m');
    expect([rig.count(), rig.replicas()]).toEqual([2, 2]);
    expect(rig.outcomes('createGroup').filter(({ status }) => status === 'failed').length).toBeLessThanOrEqual(10);
  });

  it('does not repeat a create that was refused as invalid on every tick', async () => {
    const rig = new Rig(ACI_ONLY);
    refuse(rig.ports.groups, 'create', { kind: 'invalid', message: 'The limit is above the request' });
    rig.pin(1);
    await rig.run('9m');
    expect(rig.outcomes('createGroup')).toHaveLength(1);
    expect(rig.said()).toMatch(/aciRefused: .*The limit is above the request/);
  });

  it('turns to nodes when creates keep getting no answer', async () => {
    const rig = new Rig({ config: { prices: { pools: { work: 5 } } } });
    refuse(rig.ports.groups, 'create');
    rig.pin(3);
    await rig.run('10m');
    expect(rig.count()).toBe(1);
  });
});

describe('keeping track of groups', () => {
  it('adopts the groups of a tick that crashed before it could save', async () => {
    const rig = new Rig(ACI_ONLY);
    rig.pin(3);
    const mend = intercept(rig.ports.control, 'save', (call) =>
      rig.groups.length > 0 ? Promise.reject(new Error('Gone')) : call(),
    );
    await rig.tick();
    mend();
    await rig.run('5m');
    expect([rig.world.ledger.hosts.filter(({ pool }) => pool === 'aci').length, rig.workers]).toEqual([3, 3]);
  });

  it('never sends a create twice, so a lost reply restarts nothing', async () => {
    const rig = new Rig(ACI_ONLY);
    intercept(rig.ports.groups, 'create', (call) => call().then(() => Promise.reject(new Error('No answer'))));
    const creates = calls(rig.ports.groups, 'create');
    rig.send(3);
    await rig.until(() => rig.queue.totals.completed === 3);
    expect([creates.length, rig.world.ledger.cutOffs]).toEqual([3, []]);
  });

  it('counts groups that the list does not show yet', async () => {
    const rig = new Rig(ACI_ONLY);
    intercept(rig.ports.groups, 'list', async (call) =>
      (await call()).filter(({ createdMs }) => rig.world.nowMs - createdMs > MINUTE),
    );
    rig.pin(3);
    await rig.run('5m');
    expect(rig.done('createGroup')).toHaveLength(3);
  });

  it('asks each group for its state, sweeps the finished and makes up the number', async () => {
    const groups = Array.from({ length: 10 }, (_, index) => ours(`old-${index}`, index < 8));
    const rig = new Rig({ ...ACI_ONLY, groups });
    expect(rig.groups.map(({ provisioning, run }) => [provisioning, run])).toEqual(
      Array(10).fill(['succeeded', undefined]),
    );
    rig.pin(5);
    await rig.tick();
    expect([rig.done('deleteGroup').length, rig.done('createGroup').length, rig.workers]).toEqual([8, 3, 5]);
  });

  it('spreads the reads of run state over ticks, and reaches every group', async () => {
    const groups = Array.from({ length: 160 }, (_, index) => ours(`old-${index}`));
    const rig = new Rig({ ...ACI_ONLY, groups, orders: { workers: { min: 160, max: 160 } } });
    const reads = calls(rig.ports.groups, 'get');
    await rig.tick();
    expect(reads).toHaveLength(50);
    await rig.run('45s');
    expect(new Set(reads.map(([name]) => name)).size).toBe(160);
    expect(rig.records.flatMap(({ outcomes }) => outcomes)).toEqual([]);
  });

  it.each([
    ['removed', {}],
    ['renamed', { name: 'purchases' }],
  ])('leaves no group of a workload that is %s', async (how, change) => {
    const rig = new Rig(ACI_ONLY);
    rig.send(3);
    await rig.run('2m');
    const workloads = how === 'removed' ? [] : [{ ...rig.config.workloads[0], ...change }];
    rig.config = { ...rig.config, hash: how, workloads };
    await rig.run('30m');
    expect([rig.groups, rig.world.ledger.cutOffs, rig.queue.totals.completed]).toEqual([[], [], 3]);
  });
});

describe('groups that do not start', () => {
  it.each(['stuck', 'failed', 'crashLoop'] as const)('replaces one that is %s', async (fault) => {
    const rig = new Rig(ACI_ONLY);
    rig.pin(2);
    await rig.tick();
    rig.world.groups.fault = fault;
    rig.pin(3);
    await rig.tick();
    rig.world.groups.fault = undefined;
    await rig.run('13m');
    const states = rig.groups.map(({ name }) => rig.world.groups.getModel(name).run?.state);
    expect([states, rig.done('createGroup').length]).toEqual([['running', 'running', 'running'], 4]);
  });

  it('stops creating when all fail alike, and shows the cause', async () => {
    const rig = new Rig(ACI_ONLY);
    rig.world.brokenImages.add(IMAGE);
    rig.pin(3);
    await rig.run('10m');
    expect([rig.done('createGroup').length, rig.groups]).toEqual([3, []]);
    expect(rig.said()).toMatch(/aciRefused: .*3 groups in a row failed: exit code 1/);
  });

  it('stops creating when workers start, check in and then crash', async () => {
    const rig = new Rig(ACI_ONLY);
    const { workers, timeline } = rig.world;
    workers.on('start', (worker) => timeline.after(20_000, () => workers.crash(worker)));
    rig.pin(3);
    await rig.run('30m');
    expect(rig.said(true)).toMatch(/aciRefused: .*exit code 1/);
    expect(rig.done('createGroup').length).toBeLessThanOrEqual(12);
  });

  it('deletes a group that is no longer needed while it pulls its image, until it is gone, and no other', async () => {
    const theirs = containerGroup(
      'spillway-orders-theirs',
      { 'spillway-owner': 'staging', 'spillway-workload': 'orders' },
      IMAGE,
    );
    const rig = new Rig({ ...ACI_ONLY, groups: [theirs], config: { simulation: { aciStart: '12m' } } });
    rig.pin(1);
    await rig.run('2m');
    rig.pin(0);
    let lost = 0;
    intercept(rig.ports.groups, 'delete', (call) => {
      if (++lost === 1) throw new ServiceError({ kind: 'busy', message: 'It is still transitioning' });
      // Accepted, and then not done.
      return lost === 2 ? undefined : call();
    });
    await rig.run('5m');
    expect(rig.world.groups.list().map(({ name }) => name)).toEqual([theirs.name]);
  });
});

describe('ending a group', () => {
  async function busyAndUnwanted(given) {
    const rig = new Rig(given);
    rig.world.consumers!.stopsAtOnce = false;
    rig.send(1, { durationMs: 30 * MINUTE });
    rig.pin(1);
    await rig.run('5m');
    rig.pin(0);
    return rig;
  }

  it.each([
    ['as it is', () => {}],
    ['when the clock jumps ahead', (rig) => (rig.skewMs = 3 * HOUR)],
    ['when its check-ins fail', (rig) => (rig.world.consumers.checkInsWork = false)],
    ['when the tables are emptied', (rig) => (rig.world.stores.empty(), rig.pin(0))],
  ])('lets a cooperative worker finish its message %s', async (_, mishap) => {
    const rig = await busyAndUnwanted({ ...ACI_ONLY, orders: { burst: { drainTimeout: '0s' } } });
    await rig.tick();
    mishap(rig);
    await rig.run('35m');
    expect([rig.queue.totals.completed, rig.world.ledger.cutOffs, rig.groups]).toEqual([1, [], []]);
  });

  it('replaces a group whose idle workers gave up while they could not check in, once the others have finished', async () => {
    const rig = new Rig({ ...ACI_ONLY, orders: { messageTime: '5s', workers: { min: 40, max: 50 } } });
    await rig.run('3m');
    rig.send(1, { durationMs: 20 * MINUTE });
    await rig.tick();
    const holder = [...rig.world.workers.live].find((worker) => rig.world.consumers.messagesInHand(worker) > 0);
    expect(rig.groups.find(({ name }) => name === holder.place.group).workers).toBeGreaterThan(1);
    rig.world.consumers.checkInsWork = false;
    rig.wait('6m');
    rig.world.consumers.checkInsWork = true;
    await rig.run('25m');
    expect([rig.world.workers.live.size, rig.queue.totals.completed, rig.world.ledger.cutOffs]).toEqual([40, 1, []]);
  });

  it.each([
    ['peekLock', 'delivered again'],
    ['receiveAndDelete', 'lost'],
  ])(
    'deletes a plain %s worker after the drain timeout, and warns that a message may be %s',
    async (receiveMode, fate) => {
      const rig = await busyAndUnwanted({ ...PLAIN, orders: { ...PLAIN.orders, receiveMode, messageTime: '30m' } });
      await rig.run('9m');
      expect(rig.groups).toHaveLength(1);
      await rig.run('2m');
      expect(rig.groups).toEqual([]);
      expect(rig.said(true)).toMatch(new RegExp(`mayRedeliver: .* may be ${fate}`));
    },
  );

  it('keeps a plain worker that must be holding a message, however long that takes', async () => {
    const rig = new Rig(PLAIN);
    rig.send(1, { durationMs: 30 * MINUTE });
    await rig.run('45m');
    expect(rig.queue.totals).toMatchObject({ completed: 1, redelivered: 0 });
    expect(rig.groups).toEqual([]);
  });

  it('counts plain workers against the maximum until they are gone', async () => {
    const rig = new Rig({ ...PLAIN, orders: { workers: { max: 4 } } });
    rig.send(20);
    await rig.run('75s');
    rig.pin(0);
    await rig.tick();
    rig.pin(4);
    await rig.run('5m', () => expect(rig.workers).toBeLessThanOrEqual(4));
  });
});

it("keeps to workers.max with a short tick while ARM's list is 45 s behind", async () => {
  const rig = new Rig({ ...ACI_ONLY, config: { tick: '5s' }, orders: { workers: { max: 20 } } });
  intercept(rig.ports.groups, 'list', async (call) =>
    (await call()).filter(({ createdMs }) => createdMs + 45_000 <= rig.world.nowMs),
  );
  rig.send(2000);
  let most = 0;
  await rig.run('3m', () => (most = Math.max(most, rig.workers)));
  expect(most).toBe(20);
});
