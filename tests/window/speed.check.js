// Times the window on a ship that holds much. Not part of the default run; see docs/console.md.
import assert from 'node:assert/strict';
import { QDCTL } from './support/processes.js';
import { attach } from './support/ship.js';
import { story } from './support/story.js';

const BELIEFS = Number(process.env.QUARTERDECK_BELIEFS ?? 100_000);
const PENDING = Number(process.env.QUARTERDECK_PENDING ?? 10_000);

/* global document, window */

/** In the page: milliseconds from a click on the sidebar until nothing loads any more and a frame is drawn. */
function timeScreen(name, done) {
  const start = performance.now();
  [...document.querySelectorAll('.nav-link')].find((link) => link.innerText.startsWith(name)).click();
  const look = () => {
    const ready = !document.querySelector('[aria-busy=true]') && document.querySelector('main .body, main .empty');
    if (ready) done(Math.round(performance.now() - start));
    else window.requestAnimationFrame(look);
  };
  window.requestAnimationFrame(look);
}

story(`the window on ${BELIEFS} beliefs and ${PENDING} pending shares`, {}, (step) => {
  let args;

  step('the ship is filled', async ({ desktop }) => {
    const home = desktop.path('ship');
    args = ['--home', home];
    await desktop.run(QDCTL, [...args, 'commission', '--name', 'Meridian', '--kit', desktop.path('kit')]);
    const server = await desktop.launch(QDCTL, [...args, 'serve']);
    const ship = await attach(desktop, home);
    for (const name of ['scout', 'keeper']) await ship.post('/v1/agents', { name });
    for (let first = 0; first < BELIEFS; first += 20_000) {
      const line = (_, number) => `Tide ${first + number} turned on time,0.8`;
      const lines = Array.from({ length: Math.min(20_000, BELIEFS - first) }, line);
      await ship.post('/v1/import?agent=scout', ['conclusion,confidence', ...lines].join('\n'));
    }
    const { beliefs } = await ship.get('/v1/beliefs?limit=50');
    for (let sent = 0; sent < PENDING; sent += beliefs.length) {
      await Promise.all(
        beliefs.map(({ id }) => ship.post('/v1/federation/share', { recipient_id: 'keeper', beliefs: [id] })),
      );
    }
    await server.stop('SIGTERM');
  });

  step('each screen opens with its data', async ({ app }) => {
    const launched = performance.now();
    await app.start({ args });
    await app.see(`${PENDING.toLocaleString('en')} shares wait`);
    const times = { 'Launch, with the driver': { first: Math.round(performance.now() - launched) } };
    const screens = (await app.texts('.nav-link .grow')).slice(2);
    for (const visit of ['first', 'again']) {
      for (const screen of [...screens, 'Overview']) {
        times[screen] = { ...times[screen], [visit]: await app.driver.executeAsyncScript(timeScreen, screen) };
        await app.gone('could not');
      }
    }
    console.table(times);
    await app.open('Inbox');
    await app.see('Tide', '.body');
    assert.ok((await app.texts('[role=option]')).length < 50, 'only the rows in view are drawn');
  });
});
