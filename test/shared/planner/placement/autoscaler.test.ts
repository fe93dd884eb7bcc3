// Pools with `scaledBy: clusterAutoscaler`. A node holds three workers.
import { afterEach, describe, expect, it } from 'vitest';
import { agentPool, deployment } from '../../../../lab/simulator/builders.js';
import { MINUTE, NO_BURST, Rig, type Given } from '../../../rig.js';

let rig: Rig;

function beside(given: Given = {}, { count = 0, maxCount = 20, max = 20, on = true } = {}) {
  const pools = [agentPool('work', count, { enableAutoScaling: on, minCount: 0, maxCount })];
  const config = { prices: { pools: { work: 0.03 } }, pools: { work: { scaledBy: 'clusterAutoscaler', max } } };
  rig = new Rig({ ...given, pools, config: { ...config, ...given.config } });
}

const pending = () => rig.pods().filter(({ node }) => !node).length;
const hosts = () => new Set(rig.pods().map(({ node }) => node)).size;

afterEach(() => {
  expect(
    ['growPool', 'drainNode', 'restoreNode', 'evictPod', 'deleteNodes'].flatMap((type) => rig.outcomes(type)),
  ).toEqual([]);
});

describe('getting nodes', () => {
  it('asks with Pending pods, bridges on ACI, and hands over', async () => {
    beside();
    rig.pin(9);
    await rig.run('2m');
    expect([pending(), rig.count(), rig.groups.length > 0]).toEqual([9, 3, true]);
    expect(rig.said(true)).toContain('Pending pods ask the cluster autoscaler to grow pool work by 3 nodes');
    await rig.run('6m');
    expect([pending(), rig.count(), rig.groups, rig.workers]).toEqual([0, 3, [], 9]);
  });

  it('asks ahead of a schedule', async () => {
    beside({ orders: { ...NO_BURST, schedules: [{ cron: '20 9 * * *', for: '1h', workers: 9 }] } });
    await rig.run('12m');
    expect(rig.count()).toBe(0);
    await rig.run('8m');
    expect(rig.pods().filter(({ ready }) => ready)).toHaveLength(9);
  });

  it('asks ahead of a batch that it has learned', async () => {
    beside({ orders: { ...NO_BURST, messageTime: '20s' } });
    const lateAfter = async () => {
      rig.send(100);
      await rig.run('1m');
      const { waiting } = rig.queue;
      await rig.run('29m');
      return waiting;
    };
    expect(await lateAfter()).toBe(100);
    for (let batch = 0; batch < 4; batch++) await lateAfter();
    expect(await lateAfter()).toBeLessThanOrEqual(5);
  });

  it.each([
    ['the listed maximum', {}, { max: 2 }, 'Pool work is at its maximum of 2'],
    ['its own maximum', {}, { maxCount: 2 }, "the cluster autoscaler's own maximum of 2"],
    ['the budget', { budget: { perHour: 0.07 } }, {}, 'budget'],
  ])('asks for no more than %s allows', async (_, config, pool, why) => {
    beside({ orders: NO_BURST, config }, pool);
    rig.pin(30);
    await rig.run('10m', () => expect(rig.replicas()).toBeLessThanOrEqual(6));
    expect([rig.count(), rig.workers]).toEqual([2, 6]);
    expect(rig.said()).toContain(why);
  });

  it('asks for no node past the listed maximum when the count still holds an evicted one', async () => {
    beside({ orders: NO_BURST }, { max: 3 });
    rig.pin(30);
    await rig.run('10m');
    const pool = rig.world.pools.get('work');
    pool.edit({ count: 4 });
    await rig.run('5m');
    expect([pool.scaleSet.machines.size, rig.replicas()]).toEqual([3, 9]);
  });

  it('lets ACI have the whole of workers.max once the autoscaler has seen the pods', async () => {
    beside({ orders: { workers: { max: 9 } } });
    rig.send(500);
    await rig.run('2m', () => expect(rig.world.workers.live.size + pending()).toBeLessThanOrEqual(9));
    expect([pending(), rig.count(), rig.workers]).toEqual([0, 3, 9]);
    await rig.run('20m');
    expect([rig.replicas(), rig.groups]).toEqual([9, []]);
  });

  it('starts no more pods at once than the ramp allows, however long they waited', async () => {
    beside({ orders: { ...NO_BURST, workers: { max: 50, rampPerMinute: 4 } } });
    rig.pin(12);
    await rig.run('20m');
    const startsMs = rig.world.workers.all.map(({ startedMs }) => startedMs!);
    const inAMinute = startsMs.map((fromMs) => startsMs.filter((ms) => ms >= fromMs && ms < fromMs + MINUTE).length);
    expect([rig.workers, Math.max(...inAMinute)]).toEqual([12, 4]);
  });

  it('withdraws the pods when no node comes, says why, and asks again later', async () => {
    beside();
    rig.world.pools.get('work').fault = { delivers: 0 };
    rig.pin(6);
    await rig.tick();
    await rig.until(() => rig.said().includes('noNodeCame'), '10m');
    await rig.run('1m');
    expect([rig.replicas(), rig.workers]).toEqual([0, 6]);
    rig.world.pools.get('work').fault = undefined;
    await rig.run('15m');
    expect([rig.replicas(), rig.groups]).toEqual([6, []]);
  });

  it('asks for nothing, and says so, if the autoscaler is off', async () => {
    beside({}, { on: false });
    rig.pin(6);
    await rig.run('3m');
    expect([rig.replicas(), rig.workers]).toEqual([0, 6]);
    expect(rig.said()).toContain('autoscalerOff');
  });
});

describe('the price', () => {
  it.each([
    ['1m', 3],
    ['60m', 0],
  ])('counts an idle time of %s before a node is removed', async (idle, nodes) => {
    const autoScalerProfile = { scaleDownUnneededTime: idle, scaleDownDelayAfterAdd: idle };
    beside({ snapshot: { autoScalerProfile }, config: { prices: { pools: { work: 0.06 } } } });
    rig.pin(9);
    await rig.run('5m');
    expect(rig.count()).toBe(nodes);
  });

  it('is repaid by a need that has lasted', async () => {
    beside({ config: { prices: { pools: { work: 0.07 } } } });
    rig.pin(9);
    await rig.run('2m');
    expect(rig.count()).toBe(0);
    await rig.run('1h');
    expect([rig.count(), rig.groups]).toEqual([3, []]);
  });
});

describe('giving nodes back', () => {
  it('empties whole nodes, which the autoscaler then removes', async () => {
    beside({ replicas: 12 }, { count: 4 });
    rig.pin(6);
    await rig.run('1m');
    expect(hosts()).toBe(2);
    await rig.run('12m');
    expect([rig.count(), rig.workers]).toEqual([2, 6]);
  });

  it('uses a released node again rather than ask for another', async () => {
    beside({ replicas: 6 }, { count: 2 });
    rig.pin(3);
    await rig.run('3m');
    rig.pin(6);
    await rig.run('5m');
    expect([rig.count(), rig.replicas(), rig.done('createGroup')]).toEqual([2, 6, []]);
  });

  it('uses the room on a node that other pods keep, however dear it is', async () => {
    const items = [deployment('web', 1, { cpu: '2500m' })];
    beside({ items, config: { prices: { pools: { work: 5 } } } }, { count: 1 });
    rig.pin(1);
    await rig.run('5m');
    expect([rig.replicas(), rig.done('createGroup')]).toEqual([1, []]);
  });
});

it("leaves other people's Pending pods to the autoscaler, rather than grow a pool of its own", async () => {
  const pools = [agentPool('work', 0), agentPool('auto', 0, { enableAutoScaling: true, minCount: 0, maxCount: 3 })];
  const config = { pools: { work: { max: 3 }, auto: { scaledBy: 'clusterAutoscaler', max: 3 } } };
  rig = new Rig({ pools, config, items: [deployment('web', 2)] });
  await rig.run('6m');
  expect([rig.count('auto'), rig.count()]).toEqual([1, 0]);
});
