// The `window` group of `make bench`: times the window on a ship with a million receipts and a million beliefs.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { QDCTL } from './support/processes.js';
import { attach } from './support/ship.js';
import { story } from './support/story.js';

const PENDING = Number(process.env.BENCH_PENDING ?? 10_000);
const ROUNDS = 100;
const LAUNCHES = 5;

/* global document, window */

/** In the page: clicks the sidebar if a screen is named, and waits until nothing loads and a frame is drawn. */
function untilDrawn(name, done) {
  const start = performance.now();
  if (name) [...document.querySelectorAll('.nav-link')].find((link) => link.innerText.startsWith(name)).click();
  const look = () => {
    const ready = !document.querySelector('[aria-busy=true]') && document.querySelector('main .body, main .empty');
    // A timer that is set in a frame's callback fires once that frame has been painted.
    if (ready) setTimeout(() => done({ took: performance.now() - start, at: Date.now() }));
    else window.requestAnimationFrame(look);
  };
  window.requestAnimationFrame(look);
}

const median = (times) => Math.round(times.toSorted((a, b) => a - b)[Math.floor(times.length / 2)]);

/** Each round imports beliefs and changes the policy, under which every pending share gets another receipt. */
async function fill(ship) {
  for (const name of ['scout', 'keeper']) await ship.post('/v1/agents', { name });
  await ship.post('/v1/federation/policies', { policy_id: 'review', rules: [{ action: 'review' }] });
  for (let round = 0; round < ROUNDS; round++) {
    const lines = Array.from({ length: PENDING }, (_, number) => `Tide ${round * PENDING + number} was on time,0.8`);
    await ship.post('/v1/import?agent=scout', ['conclusion,confidence', ...lines].join('\n'));
    if (round === 0) await shareAll(ship);
    await ship.put('/v1/federation/policies/review', { priority: round });
    assert.equal((await ship.post('/v1/federation/inbox/auto')).pending, PENDING);
  }
}

async function shareAll(ship) {
  const share = ({ id }) => ship.post('/v1/federation/share', { recipient_id: 'keeper', beliefs: [id] });
  for (let cursor = ''; cursor !== null;) {
    const { beliefs, next } = await ship.get(`/v1/beliefs?limit=50&cursor=${cursor}`);
    await Promise.all(beliefs.map(share));
    cursor = next;
  }
}

story(`the window on ${ROUNDS * PENDING} receipts`, {}, (step) => {
  let args;

  step('the ship is filled', async ({ desktop }) => {
    const home = desktop.path('ship');
    args = ['--home', home];
    await desktop.run(QDCTL, [...args, 'commission', '--name', 'Meridian', '--kit', desktop.path('kit')]);
    const server = await desktop.launch(QDCTL, [...args, 'serve']);
    await fill(await attach(desktop, home));
    await server.stop('SIGTERM');
  });

  step('each screen opens with its data', async ({ app }) => {
    const launches = [];
    const visits = { first: {}, again: {} };
    for (let launch = 0; launch < LAUNCHES; launch++) {
      // Timed with Mesa's threads, as a user's desktop has them.
      await app.start({ args, env: { LP_NUM_THREADS: undefined } });
      launches.push((await app.driver.executeAsyncScript(untilDrawn, '')).at - app.launchedAt);
      await app.see(`${PENDING.toLocaleString('en')} shares wait`);
      const screens = [...(await app.texts('.nav-link .grow')).slice(2), 'Overview'];
      for (const times of Object.values(visits)) {
        for (const screen of screens) {
          (times[screen] ??= []).push((await app.driver.executeAsyncScript(untilDrawn, screen)).took);
          await app.gone('could not');
        }
      }
      await app.open('Inbox');
      await app.see('Tide', '.body');
      assert.ok((await app.texts('[role=option]')).length < 50, 'only the rows in view are drawn');
      await app.stop();
    }
    const medians = (times) => Object.fromEntries(Object.entries(times).map(([name, all]) => [name, median(all)]));
    const [first, again] = [visits.first, visits.again].map(medians);
    console.table({ first, again });
    const figures = {
      window_launch_ms: median(launches),
      window_first_visit_ms: Math.max(...Object.values(first)),
      window_screen_ms: Math.max(...Object.values(again)),
    };
    console.log(figures);
    if (process.env.BENCH_FIGURES) writeFileSync(process.env.BENCH_FIGURES, JSON.stringify(figures));
  });
});
