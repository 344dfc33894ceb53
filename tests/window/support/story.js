import { after, before, describe, it } from 'node:test';
import { Desktop } from './desktop.js';
import { QDCTL } from './processes.js';
import { attach, serve } from './ship.js';
import { Window } from './window.js';

/** Steps that share one desktop and build on each other. After a failure the rest are skipped, not left to time out. */
export function story(title, options, tell) {
  describe(title, () => {
    const world = {};
    let broken = false;
    before(async () => {
      world.desktop = await Desktop.start(options);
      world.app = new Window(world.desktop);
    });
    after(() => Promise.all([world.desktop?.stop(), world.second?.desktop.stop()]));
    tell((name, act) =>
      it(name, async (test) => {
        if (broken) return test.skip('an earlier step failed');
        broken = true;
        await act(world);
        broken = false;
      }),
    );
  });
}

/** Opens the console on Meridian. */
export async function oneShip(world, { dark } = {}) {
  const { desktop, app } = world;
  const home = desktop.path('Meridian');
  world.kit = `${home}.kit`;
  world.args = ['--home', home];
  await desktop.run(QDCTL, [...world.args, 'commission', '--name', 'Meridian', '--kit', world.kit]);
  await app.start({ args: world.args, dark });
  world.meridian = await attach(desktop, home);
  return world;
}

/** Opens the console on Meridian (agent: keeper), paired with a headless Aurora (agent: billing). */
export async function twoShips(world, options) {
  [world.aurora] = await Promise.all([serve(world.desktop, 'Aurora'), oneShip(world, options)]);
  await world.meridian.post('/v1/agents', { name: 'keeper' });
  await world.aurora.post('/v1/agents', { name: 'billing' });
  await world.aurora.pair(world.meridian, 'aurora', 'meridian');
}

/** Starts another person's console, on a desktop of its own, as `world.second`. */
export async function secondConsole(world) {
  world.second = new Window(await Desktop.start());
  await world.second.start();
}

/** Connects a console at its Welcome screen to a ship, as a new member of its crew. */
export async function joinCrew(app, ship, name, role) {
  const { code } = await ship.post('/v1/crew/invites', { name, role });
  await app.click('Connect to a ship');
  await app.fill({ Code: code });
  await app.click('Connect');
  await app.see(new RegExp(role, 'i'), '.switcher');
}

/** Reads the kit from the screen, goes on, and types the words that are asked for. */
export async function confirmKit(app) {
  await app.count('.kit li', 24);
  const words = await app.texts('.kit li');
  await app.click('Continue');
  await app.see('Word ', 'label');
  for (const label of (await app.texts('label')).filter((text) => text.startsWith('Word '))) {
    await app.fill({ [label]: words[Number(label.split(' ')[1]) - 1] });
  }
  return words;
}
