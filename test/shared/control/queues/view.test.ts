import { describe, expect, test } from 'vitest';
import { Queue } from '../../../../lab/simulator/queue.js';
import { sum } from '../../../../shared/model/numbers.js';
import { CREDITS } from '../../../../shared/model/queue.js';
import { refuse } from '../../../rig.js';
import { Watch } from './watch.js';

const sequences = (view) => view.head.map(({ sequence }) => sequence);

describe('the head', () => {
  test('is not peeked on an empty queue, far on first sight of a backlog, and then only as far as it is news', async () => {
    const watch = new Watch();
    expect([(await watch.read()).head, watch.credits]).toEqual([undefined, 10]);
    watch.send(5000);
    expect((await watch.read()).head).toHaveLength(200);
    expect(watch.credits).toBeLessThanOrEqual(250);
    watch.workers = 20;
    expect((await watch.read(2)).head).toHaveLength(20 + 8);
    expect(watch.credits).toBe(10 + 28 + 1);
  });

  test('goes on after a short peek', async () => {
    const watch = new Watch();
    watch.queue.longestPeek = 7;
    watch.send(30);
    expect(await watch.read()).toMatchObject({ head: { length: 30 }, newest: 30 });
  });

  test('leaves the count standing when it is refused, and says why', async () => {
    const watch = new Watch();
    watch.send(5);
    refuse(watch.port, 'peek', { kind: 'forbidden' });
    const view = await watch.read();
    expect(view).toMatchObject({ counts: { active: 5 }, peekFailure: { kind: 'forbidden' } });
    expect([view.head, view.newest]).toEqual([undefined, undefined]);
  });
});

describe('the newest sequence number', () => {
  /** 100 messages a second come, and 20 of the 1,000 in hand are completed, in any order. */
  function flooded() {
    const watch = new Watch();
    watch.workers = 1000;
    watch.send(50_000);
    const inHand = watch.lock(1000);
    let seed = 1;
    const completeOne = () => {
      const index = (seed = (seed * 48_271) % 2_147_483_647) % inHand.length;
      watch.queue.complete(inHand[index]);
      inHand[index] = watch.queue.lock()!;
    };
    for (let i = 0; i < 5000; i++) completeOne();
    watch.timeline.every(10, 10, () => watch.send(1));
    watch.timeline.every(50, 50, completeOne);
    return watch;
  }

  test.for([0, 40])('is exact as of the count, with calls that take %i ms', async (latencyMs) => {
    const watch = flooded();
    watch.latencyMs = latencyMs;
    let searches = 0;
    const { count, peek } = watch.port;
    let sent;
    watch.port.count = (entity) => ((sent = watch.queue.totals.sent + latencyMs / 10), count(entity));
    watch.port.peek = (entity, range) => ((searches += Number(range.limit === 1)), peek(entity, range));
    for (let tick = 0; tick < 40; tick++) expect((await watch.read()).newest).toBe(sent);
    expect(searches / 40).toBeLessThan(14);
  });

  test('is found when our clock is minutes behind', async () => {
    const watch = flooded();
    watch.skewMs = -300_000;
    for (let tick = 0; tick < 5; tick++) {
      const { sent } = watch.queue.totals;
      expect((await watch.read()).newest).toBe(sent);
    }
  });

  test('does not fall when the latest messages are completed first, but does when the queue is made anew', async () => {
    const watch = new Watch();
    watch.send(10);
    const inHand = watch.lock(10);
    await watch.read();
    for (const message of inHand.slice(1)) watch.queue.complete(message);
    expect((await watch.read()).newest).toBe(10);
    watch.queues.q0 = new Queue(watch.timeline);
    watch.send(3);
    expect((await watch.read()).newest).toBe(3);
  });

  test.for([
    ['partitions', (watch) => (watch.queue.settings.partitioned = true)],
    ['sessions', (watch) => (watch.queue.settings.requiresSession = true)],
    ['scheduled messages', (watch) => watch.send(1, { state: 'scheduled' })],
    ['settings that cannot be read', (watch) => refuse(watch.port, 'settings')],
  ])('is not given for a queue with %s', async ([, arrange]: any) => {
    const watch = new Watch();
    watch.send(40);
    arrange(watch);
    const view = await watch.read();
    expect([view.head.length > 0, view.newest]).toEqual([true, undefined]);
  });
});

describe('messages that no worker can take', () => {
  test('2,000 at the head are known at once, and cost little from then on', async () => {
    const watch = new Watch();
    watch.send(1500, { state: 'deferred' });
    watch.send(500, { state: 'expired' });
    watch.send(3);
    const view = await watch.read();
    expect([view.unreceivable, sequences(view)]).toEqual([{ deferred: 1500, expired: 500 }, [2001, 2002, 2003]]);
    expect((await watch.read()).newest).toBe(2003);
    expect(watch.credits).toBeLessThan(20);
  });

  test('10,000 are paged through over ticks, and said to be incomplete until then', async () => {
    const watch = new Watch();
    watch.send(10_000, { state: 'deferred' });
    expect((await watch.read()).unreceivable.more).toBe(true);
    const view = await watch.read(4);
    expect([view.unreceivable, view.head]).toEqual([{ deferred: 10_000, expired: 0 }, []]);
  });

  test('expired ones that a receiver has cleared away hide no backlog', async () => {
    const watch = new Watch();
    watch.send(1000, { state: 'expired' });
    watch.send(1000);
    expect((await watch.read()).unreceivable.expired).toBe(1000);
    watch.lock(1);
    expect((await watch.read()).unreceivable).toBeUndefined();
  });

  test('deferred ones that are settled out of order hide no message in sight, and are counted again', async () => {
    const watch = new Watch();
    const deferred = watch.send(1000, { state: 'deferred' });
    await watch.read();
    for (const message of deferred.slice(100, 700)) watch.queue.completeDeferred(message);
    watch.send(50);
    expect((await watch.read()).unreceivable.deferred).toBe(400);
    watch.send(5000);
    expect((await watch.read(9)).unreceivable.deferred).toBe(400);
  });

  test('those among and behind the messages in hand are found, and none is counted twice as the head moves', async () => {
    const watch = new Watch();
    watch.workers = 600;
    for (let i = 0; i < 600; i++) watch.send(1, { state: i % 3 === 2 ? 'deferred' : 'active' });
    watch.send(2000, { state: 'deferred' });
    watch.send(5000);
    const inHand = watch.lock(400);
    expect((await watch.read(3)).unreceivable).toEqual({ deferred: 2200, expired: 0 });
    for (let tick = 0; tick < 30; tick++) {
      for (const message of inHand.splice(0, 17)) watch.queue.complete(message);
      expect((await watch.read()).unreceivable.deferred).toBe(2200);
    }
    expect(await watch.read()).toMatchObject({ newest: 7600, head: { 0: { sequence: 2601 } } });
  });

  // A peek waits until all the credits that it asks for are free, however few messages it then finds.
  test.each([0, 300])(
    'are looked for without chasing new messages or waiting for credits, behind %i at the front',
    async (leading) => {
      const watch = new Watch();
      watch.workers = 4;
      watch.send(leading, { state: 'deferred' });
      watch.send(40);
      watch.send(3, { state: 'deferred' });
      watch.send(20);
      await watch.read(2);
      const { peek } = watch.port;
      const asked: number[] = [];
      watch.port.peek = (entity, range) => {
        asked.push(range.limit);
        watch.send(1);
        return peek(entity, range);
      };
      const notes = () => watch.state.cache.namespaces[watch.config.serviceBus].queues.q0;
      notes().scattered = { tallies: [] };

      expect((await watch.read()).unreceivable.deferred).toBe(leading + 3);
      expect(sum(asked, (limit) => limit) + CREDITS.management).toBeLessThan(CREDITS.perSecond);
      expect(notes().scattered.sweep).toBeUndefined();
    },
  );
});

describe('a count that leaves locked messages out', () => {
  test('is found out at a count of zero, after which the queue is not empty until its messages are completed', async () => {
    const watch = new Watch();
    watch.queue.countsLocked = false;
    watch.workers = 5;
    watch.send(5);
    const inHand = watch.lock(5);
    expect((await watch.read(3)).countsLocked).toBeUndefined();
    expect(await watch.read()).toMatchObject({ counts: { active: 0 }, countsLocked: false, inHand: 5 });
    expect(watch.empty).toBe(false);
    watch.send(7);
    expect(await watch.read()).toMatchObject({ counts: { active: 7 }, inHand: 5, newest: 12 });
    for (const message of [...inHand, ...watch.lock(7)]) watch.queue.complete(message);
    expect(await watch.read(100)).toMatchObject({ countsLocked: false, inHand: 0 });
    expect(watch.empty).toBe(true);
  });

  test('is no count at all where a peek contradicts it, and Service Bus refuses to count again', async () => {
    const watch = new Watch();
    watch.queue.countsLocked = false;
    watch.workers = 5;
    watch.send(5);
    watch.lock(5);
    const { count } = watch.port;
    let counts = 0;
    watch.port.count = (entity) => (++counts === 2 ? Promise.reject(new Error('It is down.')) : count(entity));
    expect((await watch.readAll()).q0).toMatchObject({ ok: false, failure: { message: 'It is down.' } });
    expect((await watch.readAll()).q0.ok).toBe(true);
  });

  test('gives the newest number, but no figure in hand, under a deep backlog', async () => {
    const watch = new Watch();
    watch.queue.countsLocked = false;
    watch.send(30);
    watch.lock(20);
    await watch.read(3);
    watch.send(1000);
    const view = await watch.read();
    expect([view.countsLocked, view.newest, view.inHand]).toEqual([false, 1030, undefined]);
  });

  test.for([0, 60_000])('is not inferred from messages that come between calls, our clock %i ms ahead', async (ms) => {
    const watch = new Watch();
    Object.assign(watch, { latencyMs: 300, skewMs: ms, workers: 20 });
    watch.timeline.every(70, 70, () => {
      watch.send(1);
      const [message] = watch.lock(1);
      watch.timeline.after((message.peeked.sequence * 137) % 900, () => watch.queue.complete(message));
    });
    for (let tick = 0; tick < 100; tick++) expect((await watch.read()).countsLocked).toBeUndefined();
  });
});

describe('sessions', () => {
  test.for([
    ['all of a short queue', 100, {}, { seen: 50, complete: true }],
    ['the front of a long one', 1000, {}, { seen: 50, complete: false }],
    ['one partition', 100, { partitioned: true }, { seen: expect.toSatisfy((seen) => seen < 8), complete: false }],
  ])('of %s', async ([, messages, settings, expected]: any) => {
    const watch = new Watch();
    Object.assign(watch.queue.settings, { requiresSession: true }, settings);
    for (let i = 0; i < messages; i++) watch.send(1, { session: `s${i % 50}` });
    expect((await watch.read()).sessions).toEqual(expected);
  });
});
