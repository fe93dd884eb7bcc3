// Forecasting and choosing under the real tick.
import { describe, expect, it } from 'vitest';
import { Rig } from '../../rig.js';
import { reason, running } from './running.js';

const IDLE = { workers: { min: 0, max: 100 } };

describe('a batch every 20 minutes, with a target shorter than any start', () => {
  async function batches(count, orders = {}) {
    const shop = running({ orders: { ...IDLE, targetWait: '30s', messageTime: '20s', ...orders } });
    await shop.run(420);
    for (let i = 0; i < count; i++) {
      shop.send(60, { seconds: 20 });
      await shop.run(1200);
    }
    return shop;
  }

  it('is on time from the fifth, though the ticks between are idle', async () => {
    const shop = await batches(7);
    expect(shop.onTime(30, 4 * 60)).toBeGreaterThanOrEqual(0.95);
    expect(reason(shop.records.at(-1).decision, 'pattern')).toMatch(/about 60 messages .*every 20 min/);
    expect(shop.records.at(-45)).toMatchObject({ idle: true, decision: { cost: { perHour: 0 } } });
  });

  it('costs nothing once it has failed to come three times', async () => {
    const shop = await batches(5);
    const before = await shop.run(3000);
    const after = await shop.run(2400);
    expect([reason(after, 'pattern'), after.cost.today]).toEqual([undefined, before.cost.today]);
  });

  it('is not learned with `forecast: false`', async () => {
    const shop = await batches(5, { forecast: false });
    expect(shop.records.filter(({ decision }) => reason(decision, 'pattern'))).toEqual([]);
  });
});

describe('a learned batch of 150 messages, with a target of 45 s', () => {
  const MESSAGE = { seconds: 10 };

  /** It comes every 10 minutes, `afterSeconds` into a tick. The first four are not counted as on time or late. */
  async function learned(afterSeconds = 0, overSeconds = 0) {
    const shop = running({ orders: { ...IDLE, targetWait: '45s', messageTime: '10s' } });
    const batch = (seconds = 600) => {
      shop.world.timeline.after(afterSeconds * 1000, () => shop.send(150, { ...MESSAGE, overSeconds }));
      return shop.run(seconds);
    };
    await shop.run(420);
    for (let i = 0; i < 4; i++) await batch();
    return { shop, batch };
  }

  it.each([
    [1, 0],
    [13, 4],
    [8, 15],
  ])('is on time when it begins %d s into a tick and is sent over %d s', async (afterSeconds, overSeconds) => {
    const { shop, batch } = await learned(afterSeconds, overSeconds);
    for (let i = 0; i < 3; i++) await batch();
    expect(shop.onTime(45, 4 * 150)).toBeGreaterThanOrEqual(0.95);
  });

  it.each([30, 240])('is still awaited, and counts as come, when a trickle begins %d s before it', async (seconds) => {
    const { shop, batch } = await learned();
    await batch(600 - seconds);
    shop.send(seconds / 2, { ...MESSAGE, overSeconds: seconds });
    await shop.run(seconds);
    const decision = await batch(300);
    expect(shop.onTime(45, 5 * 150 + seconds / 2)).toBeGreaterThanOrEqual(0.95);
    expect(reason(decision, 'pattern')).toMatch(/about 150 messages .* 6 of the last 6/);
  });
});

it('no longer expects the batches that taught a pattern at any other time', async () => {
  const rig = new Rig({ orders: { messageTime: '10s', targetWait: '45s' } });
  const between = [];
  for (let batch = 0; batch < 6; batch++) {
    rig.send(200);
    await rig.run('5m');
    await rig.run('12m', () => batch >= 3 && between.push(rig.workers));
    await rig.run('3m');
  }
  expect(Math.max(...between)).toBe(0);
});

describe('choosing', () => {
  it.each([0, 1, 7, 14])(
    'meets the deadline of a batch that comes %d s after a tick, and knows how well',
    async (offset) => {
      const shop = running();
      await shop.run(60);
      shop.world.timeline.at(shop.world.nowMs + offset * 1000, () => shop.send(300));
      const { estimates } = (await shop.run(400)).workloads.orders;
      expect(shop.onTime(180)).toBeGreaterThanOrEqual(0.95);
      expect(Math.abs(estimates.onTime - shop.onTime(180))).toBeLessThan(0.03);
    },
  );

  it('records the cost and lateness that it predicts, and the runner-up', async () => {
    const shop = running({ orders: IDLE, config: { pools: { work: { max: 0 } } } });
    shop.send(300);
    const { plan } = (await shop.run(15)).workloads.orders;
    const { cost } = await shop.run(900);
    expect(plan.chosen.cost / cost.today).toBeGreaterThan(0.7);
    expect(plan.chosen.cost / cost.today).toBeLessThan(1.4);
    expect(Math.abs(plan.chosen.lateMessages / 300 - (1 - shop.onTime(180)))).toBeLessThan(0.05);
    expect(plan.runnerUp.burstWorkers).not.toBe(plan.chosen.burstWorkers);
  });

  it.each(['1s', '5s', '15s'])('gives back groups that start at once, with a tick of %s', async (tick) => {
    const shop = running({ orders: { ...IDLE, targetWait: '20s' }, config: { tick, simulation: { aciStart: '2s' } } });
    shop.send(40, { seconds: 10 });
    await shop.run(200);
    expect([shop.actions('createGroup').length > 0, shop.workers('aci')]).toEqual([true, 0]);
  });

  it('pays more for a higher `onTime`, and meets each', async () => {
    const costs = [];
    for (const onTime of [0.6, 0.95, 1]) {
      const shop = running({ orders: { ...IDLE, onTime, forecast: false } });
      for (const messages of [60, 120, 90, 150, 80, 110]) {
        shop.send(messages, { overSeconds: 30 });
        await shop.run(900);
      }
      expect(shop.onTime(180)).toBeGreaterThanOrEqual(Math.min(onTime, 0.99));
      costs.push(shop.records.at(-1).decision.cost.today);
    }
    expect(costs[0]).toBeLessThan(costs[1]);
    expect(costs[1]).toBeLessThanOrEqual(costs[2]);
  });
});
