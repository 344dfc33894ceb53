import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { Key } from 'selenium-webdriver';
import { underToasts } from './support/page.js';
import { attach } from './support/ship.js';
import { confirmKit, story } from './support/story.js';

const SELECTED = '[role=option][aria-selected=true]';

story('one gesture does one thing, in the smallest window', {}, (step) => {
  let ship;
  const policies = async () => (await ship.get('/v1/federation/policies')).policies;
  const believe = (conclusion) => ship.post('/v1/beliefs', { agent: 'keeper', conclusion, confidence: 0.5 });

  step('a held Enter or a double click turns one page of a wizard', async ({ app, desktop }) => {
    await app.start({ args: ['--home', desktop.path('Meridian')] });
    await app.resize(960, 640);
    await app.click('Commission a ship');
    await app.fill({ 'Ship name': 'Meridian' });
    await app.hold('Return');
    await app.see('Where to keep', 'h1');
    await app.doubleClick('Continue', 150);
    await app.see('Who can reach', 'h1');
  });

  step('no toast covers Continue', async ({ app, desktop }) => {
    await app.click('Continue', 'Save to a file');
    await desktop.saveAs('kit.txt');
    await app.see('Saved to', '.toast');
    assert.deepEqual(await app.driver.executeScript(underToasts), []);
    await app.screenshot('toast-wizard');
  });

  step('two clicks with no gap commission one ship', async ({ app, desktop }) => {
    await confirmKit(app);
    await app.clickTwiceAtOnce('Commission');
    await app.see('Meridian is commissioned');
    await app.click('Continue');
    await app.fill({ 'Agent name': 'keeper' });
    await app.click('Add agent', 'Continue', 'Open the console');
    ship = await attach(desktop, desktop.path('Meridian'));
    await app.click('Meridian');
    await app.see('Add a ship', '[role=menuitem]');
    assert.equal((await app.texts('[role=menuitem] .ship-label')).length, 1);
    await app.press(Key.ESCAPE);
  });

  step('two clicks with no gap record one event', async ({ app }) => {
    await app.open('Knowledge');
    await app.click('Events', 'Record');
    await app.fill({ Type: 'tide_turned' });
    await app.clickTwiceAtOnce('Record');
    await app.count('[role=dialog]', 0);
    assert.equal((await ship.get('/v1/events')).events.length, 1);
  });

  step('a search closes the belief that it hides, and keeps one that it lists', async ({ app }) => {
    for (const conclusion of ['Tides turn at six', 'Tides run high', 'Winds back west']) await believe(conclusion);
    await app.click('Beliefs');
    await app.row('Tides turn');
    await app.fill({ 'Search beliefs': 'tides' });
    await app.count('[role=option]', 2);
    await app.see('Tides turn', SELECTED);
    await app.fill({ 'Search beliefs': 'winds' });
    await app.see('Winds back', '.body');
    await app.fill({ 'Search beliefs': 'nothing' });
    await app.see('No belief matches');
    await app.gone('Erase…');
    await app.click('Clear the search');
    await app.count('[role=option]', 3);
  });

  step('coming back to a list opens its newest row', async ({ app }) => {
    await app.open('Keys');
    await believe('Fog lifts by noon');
    await app.open('Knowledge');
    assert.match(await app.see(/./, SELECTED), /Fog lifts/);
    await app.gone('New above');
  });

  step('Enter in a policy’s name saves nothing, and Esc asks before it drops the draft', async ({ app }) => {
    await app.open('Policies');
    await app.click('New policy');
    await app.fill({ Name: 'Half written' });
    await app.press(Key.ENTER);
    await app.hold('Escape');
    await app.see('Discard your changes?');
    await app.audit('discard-draft');
    await app.click('Keep editing');
    assert.deepEqual(await policies(), []);
    await app.click('Save policy');
    await app.see('Half written', SELECTED);
  });

  step('an untouched form closes at once, and an added rule counts as an edit', async ({ app }) => {
    await app.click('Edit');
    await app.count('[role=dialog]', 1);
    await app.press(Key.ESCAPE);
    await app.count('[role=dialog]', 0);
    await app.click('Edit', 'Add a rule', 'Close', 'Discard');
    await app.count('[role=dialog]', 0);
    assert.equal((await policies())[0].version, 1);
  });

  step('no toast covers the buttons of a tall dialog', async ({ app, desktop }) => {
    const file = desktop.path('A file with a name that is long enough to need a second and a third line.txt');
    writeFileSync(file, Buffer.from([0xff]));
    await app.open('Keys');
    await app.click('Recover…');
    await app.upload('Kit file', file);
    await app.see('not UTF-8', '.toast');
    assert.deepEqual(await app.driver.executeScript(underToasts), []);
    await app.screenshot('toast-dialog');
  });
});

story('a form stays under the pointer', {}, (step) => {
  step('a wizard that grows leaves the fields above where they were', async ({ app }) => {
    const top = async () => (await app.driver.findElement({ css: '.path-field' }).getRect()).y;
    await app.start();
    await app.click('Restore a backup');
    await app.see('Backup file');
    const before = await top();
    await app.click('A key file with a passphrase');
    await app.see('Passphrase again');
    assert.equal(await top(), before);
    await app.audit('restore-key-file');
  });
});
