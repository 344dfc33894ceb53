import assert from 'node:assert/strict';
import { mkdirSync, readdirSync } from 'node:fs';
import { freePort, QDCTL } from './support/processes.js';
import { moveIn } from './support/ship.js';
import { joinCrew, story, twoShips } from './support/story.js';
import { until } from './support/wait.js';

const DIALOG = '[role=dialog]';

story('a captain runs a ship from elsewhere', {}, (step) => {
  let notices;

  step('the console runs Meridian, and joins the crew of its peer', async (world) => {
    await twoShips(world);
    const { app, aurora } = world;
    await aurora.put('/v1/settings/network', { crew_reach: 'loopback' });
    await app.switchTo('Add a ship');
    await joinCrew(app, aurora, 'Relief captain', 'captain');
    await app.see('Aurora', '.switcher');
  });

  step('they recover it from a compromise, warned first, and stay connected', async ({ app, desktop, aurora }) => {
    notices = await desktop.watchNotices();
    await app.open('Keys');
    await app.click('Recover…');
    await app.upload('Kit file', `${aurora.home}.kit`);
    await app.click('Someone else may have the key');
    await app.see('all other crew lose their tokens', DIALOG);
    await app.click('Recover');
    await app.see('Give billing a new token', DIALOG);
    await app.count('[aria-label=Token]', 0);
    await app.audit('recovered-remote');
    await app.click('Done');
    await assert.rejects(aurora.get('/v1/ship'), { status: 401 });
    await app.open('Overview');
    await app.see(/1 agent needs a new token.*billing/, '.line');
    await app.see(/new invite.*Script/, '.line');
    await app.audit('overview-void-tokens');
    await app.click('Give tokens', 'New token', 'Make token', 'Done');
    await app.open('Overview');
    await app.see('new invite');
    await app.gone('needs a new token');
  });

  step('the peer’s captain is told, until they have seen it', async ({ app }) => {
    await until('the notice', () => notices.stdout.includes('1 peer with a compromised key'));
    await app.switchTo('Meridian');
    await app.see('aurora declared its key compromised');
    await app.audit('overview-peer-compromise');
    await app.click('See what it signed');
    await app.see('cannot be trusted after');
    await app.audit('keys-peer-compromise');
    await app.click('Mark as seen');
    await app.gone('Mark as seen');
    await app.open('Overview');
    await app.see('Needs attention');
    await app.gone('compromised');
  });

  step('the peer’s ledger is fetched', async ({ app }) => {
    await app.open('Ledger');
    await app.choose('Whose ledger', 'aurora');
    await app.click('Fetch');
    await app.see('billing was born');
  });

  step('the new token outlasts a restart, and moves the ship out', async ({ app, desktop, aurora }) => {
    await app.restart();
    await app.switchTo('Aurora');
    await app.see('Aurora', '.switcher');
    await app.open('Settings');
    await app.click('This ship', 'Move out…');
    mkdirSync(desktop.path('stick'));
    await app.fill({ 'Folder for the file': desktop.path('stick') });
    await app.upload('Kit file', `${aurora.home}.kit`);
    await app.click('Move out');
    await app.see(desktop.path('stick'), '[aria-label="Move file"]');
    await app.click('Done');
    await app.see('What you see may be out of date');
    await app.audit('remote-gone');
  });

  step('fetching its ledger while it is off keeps the copy, with no spinner', async ({ app }) => {
    await app.switchTo('Meridian');
    await app.see('Meridian', '.switcher');
    await app.open('Ledger');
    await app.choose('Whose ledger', 'aurora');
    await app.click('Fetch');
    await app.see('The fetch waits', '.notice.warn');
    await app.count('.spin, [role=progressbar]', 0);
    await app.click('Verify');
    await app.see('The ledger is whole');
    await app.see('billing was born');
    await app.audit('ledger-waiting');
  });

  step('the console follows it to its new address and name', async ({ app, desktop, aurora }) => {
    const file = desktop.path('stick', readdirSync(desktop.path('stick'))[0]);
    const moved = await moveIn(desktop, 'New Aurora', file, `${aurora.home}.kit`);
    const { crew_addresses } = await moved.put('/v1/settings/network', {
      crew_listen: `127.0.0.1:${await freePort()}`,
    });
    await app.restart();
    await app.switchTo('Aurora');
    await app.see('Aurora cannot be reached');
    await app.audit('remote-unreachable');
    await app.click('Change its address…');
    await app.fill({ Address: crew_addresses[0] });
    await app.audit('remote-address');
    await app.click('Save');
    await app.see('Overview', 'h1');
    await app.see(/Aurora Captain/, '.switcher');
    await moved.put('/v1/ship', { name: 'Borealis' });
    await app.see('Borealis', '.switcher');
    await app.switchTo('Borealis');
  });

  step('a new token that the keychain will not keep is shown', async ({ app, desktop, aurora }) => {
    await app.open('Keys');
    await app.click('Recover…');
    await app.upload('Kit file', `${aurora.home}.kit`);
    await desktop.lockKeychain();
    await app.click('Someone else may have the key', 'Recover');
    const token = await app.see(/./, '[aria-label=Token]');
    await app.audit('recovered-token');
    const url = await app.see(/./, '[aria-label=Address]');
    const invite = ['crew', 'invite', '--name', 'Relief captain', '--role', 'captain'];
    assert.ok(JSON.parse(await desktop.run(QDCTL, ['--url', url, '--token', token, '--json', ...invite])).code);
  });
});
