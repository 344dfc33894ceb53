import assert from 'node:assert/strict';
import { cpSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { PYTHON, ROOT } from './support/processes.js';
import { attach, PASSPHRASE } from './support/ship.js';
import { story } from './support/story.js';

const DIALOG = '[role=dialog]';
const FOLDER_DIALOG = 'Ship’s folder';

// The fixture alone is encrypted before the window can draw.
const BALLAST = `
import sqlite3, sys
db = sqlite3.connect(sys.argv[1])
db.execute('CREATE TABLE ballast (weight)')
db.executemany('INSERT INTO ballast VALUES (zeroblob(4000))', [()] * 30000)
db.commit()`;

const inTheClear = (home) => readFileSync(join(home, 'ship.db')).subarray(0, 6).toString() === 'SQLite';

async function openFolder({ app, desktop }, folder) {
  await app.click('Open a folder');
  await desktop.answerFolderDialog(FOLDER_DIALOG, folder);
}

async function openReleased(world, home) {
  await openFolder(world, home);
  await world.app.see('aurora is locked');
  await world.app.fill({ Passphrase: PASSPHRASE });
  assert.ok(inTheClear(home));
  await world.app.click('Unlock');
}

function copyReleased(desktop) {
  const home = desktop.path('released');
  cpSync(join(ROOT, 'tests/formats/2'), home, { recursive: true });
  return home;
}

story('a large folder of an earlier release', {}, (step) => {
  step('shows how far it is encrypted', async (world) => {
    const { app, desktop } = world;
    const home = copyReleased(desktop);
    await desktop.run(PYTHON, ['-c', BALLAST, join(home, 'ship.db')]);
    await app.start();
    await openReleased(world, home);
    await app.see(/Encrypting aurora .* of 1\d\d\.\d MB/, '[role=status]');
    await app.screenshot('encrypting');
    await app.see('Overview', 'h1');
    assert.ok(!inTheClear(home));
  });
});

story('a ship of an earlier release is opened, renamed and moved', {}, (step) => {
  let home, kit, stick, ship, did;

  async function moveOut(app) {
    await app.fill({ 'Folder for the file': stick });
    await app.upload('Kit file', kit);
    await app.count('.fault', 0);
    await app.click('Move out');
    await app.see('Halcyon has moved out', 'h1');
    return app.see(stick, '[aria-label="Move file"]');
  }

  step('Cancel opens nothing, and a folder with no ship is refused', async (world) => {
    const { app, desktop } = world;
    await app.start();
    await app.click('Open a folder');
    await desktop.cancelFileDialog(FOLDER_DIALOG);
    await app.settled();
    await app.count('[role=alert]', 0);
    stick = desktop.path('stick');
    mkdirSync(stick);
    await openFolder(world, stick);
    await app.see(stick, '[role=alert]');
    await app.see('Welcome aboard');
    assert.deepEqual(readdirSync(stick), []);
  });

  step('the folder opens from Welcome with all that it held, and is encrypted', async (world) => {
    const { app, desktop } = world;
    home = copyReleased(desktop);
    kit = join(home, 'kit.txt');
    await openReleased(world, home);
    await app.open('Knowledge');
    await app.see('boiler', '[role=option]');
    assert.ok(!inTheClear(home));
    ship = await attach(desktop, home);
    ({ did } = await ship.get('/v1/ship'));
  });

  step('it takes a new name', async ({ app }) => {
    await app.open('Settings');
    await app.click('This ship', 'Rename…');
    await app.fill({ 'Ship name': 'Halcyon' });
    await app.audit('rename');
    await app.click('Rename');
    await app.see('Halcyon', '.switcher');
    await app.audit('settings-ship');
    await ship.put('/v1/ship', { name: 'Named elsewhere' });
    await app.see('Named elsewhere', '.switcher');
    await ship.put('/v1/ship', { name: 'Halcyon' });
  });

  step('it does not move out without its kit', async ({ app, desktop }) => {
    await app.click('Move out…', 'Choose…');
    await desktop.cancelFileDialog('Folder for the file');
    await app.holds({ 'Folder for the file': '' });
    await app.fill({ 'Folder for the file': stick });
    await app.upload('Kit file', join(ROOT, 'tests/formats/1/kit.txt'));
    await app.click('Move out');
    await app.see('not this ship', '.fault');
    await app.audit('move-out');
    assert.equal((await ship.get('/v1/ship')).state, 'active');
    assert.deepEqual(readdirSync(stick), []);
  });

  step('it moves out, and stays after all', async ({ app }) => {
    await moveOut(app);
    await app.audit('moved-out');
    await assert.rejects(ship.get('/v1/ship'));
    await app.click('Stay on this computer…');
    await app.fill({ Passphrase: PASSPHRASE });
    await app.see('Stay', `${DIALOG} [aria-disabled=true]`);
    await app.audit('stay');
    await app.click('The file was never moved in', 'Stay');
    await app.see('Overview', 'h1');
    assert.equal((await ship.get('/v1/ship')).state, 'active');
  });

  step('it moves to another computer, where its tokens still work', async ({ app, desktop }) => {
    await app.open('Settings');
    await app.click('This ship', 'Move out…');
    const file = await moveOut(app);
    await app.restart({ dark: true, env: { XDG_DATA_HOME: desktop.path('new machine') } });
    await app.resize(960, 640);
    await app.click('Move a ship in');
    await app.fill({ 'Move file': file });
    await app.upload('Kit file', kit);
    await app.audit('move-in');
    await app.click('Move in');
    await app.see('Halcyon', '.switcher');
    await app.open('Knowledge');
    await app.see('boiler', '[role=option]');
    const moved = await ship.get('/v1/ship');
    assert.deepEqual([moved.did, moved.state], [did, 'active']);
  });

  step('the old folder refuses to run', async (world) => {
    await world.app.switchTo('Add a ship');
    await openFolder(world, home);
    await world.app.see('Halcyon has moved out', 'h1');
  });
});
