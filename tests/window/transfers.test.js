import { QDCTL } from './support/processes.js';
import { attach } from './support/ship.js';
import { story } from './support/story.js';
import { until } from './support/wait.js';

story('an agent moves between two ships of one console', {}, (step) => {
  async function show(app, ship, screen) {
    await app.switchTo(ship);
    await app.see(ship, '.switcher');
    await app.open(screen);
  }

  step('both ships run, each with an agent called scout', async ({ app, desktop }) => {
    const ships = [];
    for (const name of ['Aurora', 'Meridian']) {
      const args = ['--home', desktop.path(name)];
      await desktop.run(QDCTL, [...args, 'commission', '--name', name, '--kit', desktop.path(`${name}.kit`)]);
      await (ships.length ? app.restart({ args }) : app.start({ args }));
      ships.push(await attach(desktop, desktop.path(name)));
      await ships.at(-1).post('/v1/agents', { name: 'scout', rank: 'lieutenant', skills: ['tides'] });
    }
    const [aurora, meridian] = ships;
    await until('Aurora', () => aurora.get('/v1/ship'));
    await meridian.pair(aurora, 'meridian', 'aurora');
    await meridian.post('/v1/beliefs', { agent: 'scout', conclusion: 'High water is at six', confidence: 0.9 });
    await meridian.post('/v1/beliefs', {
      agent: 'scout',
      conclusion: 'The safe is aft',
      confidence: 0.9,
      scope: 'private',
    });
  });

  step('the destination sets its Standing Orders', async ({ app }) => {
    await show(app, 'Aurora', 'Settings');
    await app.click('Standing Orders');
    await app.choose('Policy for meridian', 'Full Portability');
    await app.click('Save');
    await app.see('Version 1, by Captain');
  });

  step('the source proposes, sees what would travel, and holds a scope back', async ({ app }) => {
    await show(app, 'Meridian', 'Transfers');
    await app.click('Propose');
    await app.choose('Agent', 'scout');
    await app.choose('Destination', 'aurora');
    await app.click('Propose');
    await app.see('Full Portability');
    await app.see('Travels 2 beliefs');
    await app.audit('transfer-outgoing');
    await app.click('Approve…', 'private');
    await app.see('Travels 1 belief', '[role=dialog]');
    await app.click('Approve');
    await app.see('Waiting for their captain');
  });

  step('the destination settles the clash of names and approves', async ({ app }) => {
    await show(app, 'Aurora', 'Transfers');
    await app.count('.checks .good', 4);
    await app.see('Stays behind 1 belief');
    await app.click('Approve…');
    await app.see('already called scout');
    await app.fill({ 'Name here': 'pilot' });
    await app.click('Approve');
    await app.see('Completed', '[role=option]');
  });

  step('the agent serves there with the memory that could travel', async ({ app }) => {
    await app.open('Knowledge');
    await app.see('High water is at six', '[role=option]');
    await app.count('[role=option]', 1);
    await app.open('Agents');
    await app.row('pilot');
    await app.see('Meridian', '.steps');
    await app.see('Full Portability', '.line');
    await app.audit('agent-transferred');
  });

  step('the certificate shows in both ledgers', async ({ app }) => {
    for (const [ship, block] of [
      ['Aurora', 'scout arrived'],
      ['Meridian', 'scout departed'],
    ]) {
      await show(app, ship, 'Ledger');
      await app.row(block);
      await app.see(/transfer certificate/i, '.certificate');
    }
    await app.open('Agents');
    await app.see('Departed', '[role=option]');
  });
});
