import assert from 'node:assert/strict';
import { readdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { freePort, occupy } from './support/processes.js';
import { serve } from './support/ship.js';
import { confirmKit, oneShip, story, twoShips } from './support/story.js';

const DIALOG = '[role=dialog]';

async function fillRestore(app, backup, kit) {
  await app.click('Restore a backup');
  await app.fill({ 'Backup file': backup });
  await app.upload('Kit file', kit);
}

async function onNewMachine({ app, desktop }, options) {
  await app.restart({ ...options, env: { XDG_DATA_HOME: desktop.path('new machine') } });
}

story('no setting stops a ship from opening', {}, (step) => {
  let certificate, backup;

  step('a ship uses TLS files and ZeroMQ, and is backed up', async (world) => {
    const { desktop, meridian } = await oneShip(world);
    const [tls_certificate_file, tls_key_file] = await desktop.makeCertificate('peers');
    await meridian.put('/v1/settings/network', { tls_certificate_file, tls_key_file, zmq_reach: 'loopback' });
    [certificate, backup] = [tls_certificate_file, desktop.path('meridian.age')];
    await meridian.qdctl('backup', backup);
  });

  step('a time-stamping authority that fails is named on Overview', async ({ app, meridian }) => {
    await meridian.put('/v1/settings/anchoring', { url: `http://127.0.0.1:${await freePort()}` });
    await assert.rejects(meridian.post('/v1/anchors'));
    await app.see('Time stamps have been failing since today');
    await app.click('Check the authority');
    await app.see('The last stamp failed');
  });

  step('with a file gone and a port taken, it opens with those parts off', async ({ app, args, meridian }) => {
    const [zeromq] = (await meridian.get('/v1/settings/network')).zmq_addresses;
    await app.stop();
    renameSync(certificate, `${certificate}.moved`);
    const squatter = await occupy(zeromq);
    await app.start({ args });
    assert.ok((await app.see('The listener for peers is off', '.line')).includes(certificate));
    await app.see('ZeroMQ is off', '.line');
    await app.audit('overview-parts-off');
    await app.click('Open Settings');
    await app.count('.notice.warn', 2);
    await app.audit('settings-parts-off');

    squatter.close();
    await app.click('Try again');
    await app.gone('ZeroMQ is off');
    await app.see('The listener for peers is off', '.notice');
    renameSync(`${certificate}.moved`, certificate);
    await app.click('Try again');
    await app.count('.notice.warn', 0);
    assert.match((await meridian.get('/v1/settings/network')).addresses[0], /^https:/);
  });

  step('a restore that fails leaves nothing behind', async (world) => {
    const { app, desktop } = world;
    renameSync(certificate, `${certificate}.moved`);
    await onNewMachine(world);
    await app.click('Restore a backup', 'Choose…');
    await desktop.cancelFileDialog('Backup file');
    await app.see('Restore', '[aria-disabled=true]');
    await app.fill({ 'Backup file': backup, 'Recovery kit': `${'abandon '.repeat(23)}art` });
    await app.click('Restore');
    await app.count('[role=alert]', 1);
    const files = readdirSync(desktop.path('new machine/quarterdeck'), { recursive: true });
    assert.deepEqual(
      files.filter((file) => file.startsWith('ships/')),
      [],
    );
    await app.click('Back');
    await app.see('Welcome aboard');
  });

  step('on a computer without the files, the restored ship names them and can drop them', async ({ app, kit }) => {
    await fillRestore(app, backup, kit);
    await app.click('Restore');
    assert.ok((await app.see('The listener for peers is off', '.line')).includes(certificate));
    await app.click('Open Settings');
    await app.fill({ 'TLS certificate of the peer listener': '', 'Its private key': '' });
    await app.click('Save');
    await app.see('Transports saved');
    await app.gone('is off');
    await app.click('Meridian');
    await app.count('[role=menuitem] .ship-label', 1);
  });
});

story('a backup from before the kit was replaced', {}, (step) => {
  let backup, newKit;

  step('a drill says what a backup holds, and changes nothing', async (world) => {
    await twoShips(world);
    const { app, desktop, meridian, aurora, kit } = world;
    await aurora.fate(await aurora.share('billing', 'keeper@meridian', 'Before the backup'), 'pending');
    backup = desktop.path('meridian.age');
    await meridian.qdctl('backup', backup);
    const before = await meridian.get('/v1/log/checkpoint');
    await app.open('Settings');
    await app.click('Backups', 'Test a backup…');
    await app.fill({ 'Backup file': backup });
    await app.upload('Kit file', `${aurora.home}.kit`);
    await app.click('Test');
    await app.count('[role=alert]', 1);
    await app.audit('drill-refused');
    await app.upload('Kit file', kit);
    await app.holds({ 'Recovery kit': readFileSync(kit, 'utf8') });
    await app.click('Test');
    await app.see(/it is sound.*Meridian.*1 agent.*Peers 1.*1 pending share/, DIALOG);
    await app.audit('drill');
    await app.click('Done');
    assert.equal((await meridian.get('/v1/log/checkpoint')).size, before.size);
  });

  step('a wrong old kit is refused before a new one is shown', async ({ app, aurora }) => {
    await app.open('Keys');
    await app.click('Recover…');
    await app.upload('Kit file', `${aurora.home}.kit`);
    await app.click('Replace the kit too', 'Continue');
    await app.see('not this ship', '.fault');
    await app.count('.kit', 0);
    await app.audit('recover-wrong-kit');
  });

  step(
    'a new kit asks for a backup: a cancelled one is none, nor is one in its folder',
    async ({ app, desktop, kit }) => {
      await app.upload('Kit file', kit);
      await app.count('.fault', 0);
      await app.click('Continue');
      newKit = (await confirmKit(app)).join(' ');
      await app.click('Recover', 'Save a backup…');
      await desktop.cancelFileDialog('Save as');
      await app.audit('recovered-needs-backup');
      await app.see('Now save a backup', DIALOG);
      await app.click('Save a backup…');
      await desktop.saveAs('Meridian/inside.age');
      await app.see('in the ship’s own folder', '.toast');
      await app.click('Later');
      await app.open('Overview');
      await app.see('The new kit has no backup yet');
      await app.see('Backup None yet');
      await app.click('Back up');
      await app.see('a restore needs both');
      await app.audit('backups-new-kit');
    },
  );

  step('a drill of the older backup says that its kit is not enough', async ({ app, kit }) => {
    await app.click('Test a backup…');
    await app.fill({ 'Backup file': backup, 'Recovery kit': readFileSync(kit, 'utf8') });
    await app.click('Test');
    await app.see('needs the newest kit too', DIALOG);
    await app.audit('drill-old-kit');
    await app.click('Done');
  });

  step('restored with the old kit alone, it is told to start again with both', async ({ app, kit }) => {
    await app.switchTo('Add a ship');
    await fillRestore(app, backup, kit);
    await app.click('Restore');
    assert.doesNotMatch(await app.see('restore the backup with both kits', '.banners'), /Recover/);
    await app.audit('restored-old-kit');
    await app.click('Remove from this console…');
    const [, home] = /its folder, (.+), stay/.exec(await app.see('its folder', DIALOG));
    await app.click('Remove');
    await app.gone('peers refuse it');
    rmSync(home, { recursive: true });
  });

  step('with both kits, the old backup restores to a ship that works', async ({ app, aurora, kit }) => {
    await app.switchTo('Add a ship');
    await fillRestore(app, backup, kit);
    await app.click('Only test it…', 'Test');
    await app.see('it is sound', DIALOG);
    await app.click('Done', 'The kit was replaced');
    await app.fill({ 'Recovery kit': newKit, 'The other kit': readFileSync(kit, 'utf8') });
    await app.click('Only test it…', 'Test');
    await app.see('it is sound', DIALOG);
    await app.click('Done');
    await app.audit('restore-two-kits');
    await app.click('Restore', 'Review and resume');
    await app.see('Answered');
    await app.click('Resume');
    await app.see('1 agent needs a new token');
    await aurora.fate(await aurora.share('billing', 'keeper@meridian', 'After the restore'), 'pending');
    await app.see('2 shares wait for review');
  });

  step('the old copy is told apart, and its banner does not advise a recovery', async ({ app, meridian }) => {
    await app.click('Meridian');
    await app.see(meridian.home, '[role=menuitem]');
    await app.see(/Halted.*Meridian$/, '[role=menuitem]');
    await app.audit('switcher-two-copies');
    await app.click('Halted');
    assert.doesNotMatch(await app.see('This is an old copy', '.banners'), /Recover/);
    await app.audit('old-copy');
  });

  step('recovering it needs a yes to halting the other', async ({ app }) => {
    await app.open('Keys');
    await app.click('Recover…');
    await app.fill({ 'Recovery kit': newKit });
    await app.see('Recover', `${DIALOG} [aria-disabled=true]`);
    await app.audit('recover-take-over');
    await app.click('Take over');
    await app.count(`${DIALOG} [aria-disabled=true]`, 0);
    await app.click('Cancel');
  });

  step('its removal is undone from the toast, and from Welcome', async ({ app, meridian }) => {
    await app.click('Remove from this console…', 'Remove');
    await app.gone('This is an old copy');
    await app.screenshot('removed-toast');
    await app.click('Undo');
    await app.click('Remove from this console…', 'Remove');
    await app.gone('This is an old copy');
    await app.switchTo('Add a ship');
    await app.see(meridian.home, '.line');
    await app.audit('welcome-removed');
    await app.click('Put back');
    await app.see('This is an old copy');
  });

  step('with that yes, the old copy takes over', async ({ app }) => {
    await app.open('Keys');
    await app.click('Recover…');
    await app.fill({ 'Recovery kit': newKit });
    await app.click('Take over', 'Recover', 'Done');
    await app.gone('This is an old copy');
    await app.click('Meridian');
    await app.see(/Halted.*ships/, '[role=menuitem]');
    await app.click('Halted');
    await app.see('This is an old copy');
  });

  step('an old copy that cannot be opened asks for the same yes', async ({ app, desktop }) => {
    await desktop.startKeychain('another keychain');
    await app.restart();
    await app.click('Recover with the kit…');
    await app.fill({ 'Recovery kit': newKit });
    await app.click('Recover');
    await app.see('This is an old copy', DIALOG);
    await app.audit('recover-closed-take-over');
    await app.click('Take over', 'Recover');
    await app.see('Meridian is recovered');
  });
});

story('a restore meets what happened after its backup', {}, (step) => {
  let backup;

  step('after the backup, two agents move to new peers', async (world) => {
    await twoShips(world);
    const { desktop, meridian } = world;
    await meridian.post('/v1/agents', { name: 'scout' });
    backup = desktop.path('meridian.age');
    await meridian.qdctl('backup', backup);
    const [cygnus, lyra] = await Promise.all([serve(desktop, 'Cygnus'), serve(desktop, 'Lyra')]);
    await meridian.pair(cygnus, 'meridian', 'cygnus');
    await meridian.pair(lyra, 'meridian', 'lyra');
    await Promise.all([meridian.transfer('keeper', cygnus, 'cygnus'), meridian.transfer('scout', lyra, 'lyra')]);
  });

  step('Resume says what to do about a peer that does not answer', async (world) => {
    const { app, aurora, kit } = world;
    await aurora.server.stop();
    await onNewMachine(world, { dark: true });
    await app.resize(960, 640);
    await fillRestore(app, backup, kit);
    await app.click('Restore', 'Review and resume');
    await app.see(/aurora.*address.*No answer yet/, '.line');
  });

  step('the new peers are heard, and their agents are off duty until the captain answers', async ({ app }) => {
    await app.see(/Cygnus.*keeper moved there/, '.line');
    await app.see(/Lyra.*scout moved there/, '.line');
    await app.audit('resume-stranger');
    await app.click('Put back on duty…');
    const stays = /keeper|scout/.exec(await app.see('back on duty?', 'h2'))[0];
    await app.click('Put back on duty');
    await app.see('Settled', '.line');
    await app.click('Resume');
    await app.see('1 ship was paired after the backup');
    await app.audit('overview-stranger');
    await app.click('Answer', 'Record the move…', 'Record the move');
    await app.gone('moved there', DIALOG);
    await app.audit('stranger-settled');
    await app.click('Done');
    await app.gone('paired after the backup');
    await app.open('Agents');
    await app.see(`${stays} Active`, '[role=option]');
    await app.see(`${stays === 'keeper' ? 'scout' : 'keeper'} Departed`, '[role=option]');
    await app.open('Fleet');
    await app.see('aurora', '[role=option]');
    await app.gone('Cygnus');
  });
});
