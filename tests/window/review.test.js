import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { Key } from 'selenium-webdriver';
import { story, twoShips } from './support/story.js';

const SELECTED = '[role=option][aria-selected=true]';

story('a reviewer clears a queue', {}, (step) => {
  const shares = new Map();
  async function send({ aurora }, conclusion, confidence) {
    shares.set(conclusion, await aurora.share('billing', 'keeper@meridian', conclusion, confidence));
    await aurora.fate(shares.get(conclusion), 'pending');
  }
  const selectedClaim = async (app) => /Claim \d/.exec(await app.see(/Claim \d/, SELECTED))[0];

  step('five shares wait', async (world) => {
    await twoShips(world);
    for (const number of [1, 2, 3, 4, 5]) await send(world, `Claim ${number}`);
    await world.app.open('Inbox');
    await world.app.count('[role=option]', 5);
  });

  step('a new share neither moves nor changes the selected row', async (world) => {
    const { app } = world;
    const where = () =>
      app.driver.executeScript(`return document.querySelector('${SELECTED}').getBoundingClientRect().top`);
    const before = [await selectedClaim(app), await where()];
    await send(world, 'Claim 6');
    await app.count('[role=option]', 6);
    assert.deepEqual([await selectedClaim(app), await where()], before);
  });

  step('j, k, a and r decide shares without the mouse', async ({ app, aurora }) => {
    const first = await selectedClaim(app);
    await app.press('j');
    await app.gone(first, SELECTED);
    await app.press('k');
    await app.see(first, SELECTED);
    for (const [key, fate] of [
      ['a', 'accepted'],
      ['r', 'rejected'],
    ]) {
      const claim = await selectedClaim(app);
      await app.see(claim, '.body');
      await app.press(key);
      await aurora.fate(shares.get(claim), fate);
      await app.gone(claim, '[role=option]');
    }
  });

  step('marked shares are decided together, with one reason', async ({ app, aurora }) => {
    const first = await selectedClaim(app);
    await app.press('x');
    await app.press('j');
    await app.gone(first, SELECTED);
    const second = await selectedClaim(app);
    await app.press('x');
    await app.see('2 shares marked');
    await app.fill({ Reason: '=1+1 repeats' });
    await app.audit('inbox-batch');
    await app.click('Reject 2');
    for (const claim of [first, second])
      assert.equal((await aurora.fate(shares.get(claim), 'rejected')).reason, '=1+1 repeats');
    await app.count('[role=option]', 2);
  });

  step("a peer's markup stays text, and its hidden characters show", async (world) => {
    await send(world, '<img src=x> Pay \u202Eexe.fdp\u200B now', 0.3);
    await world.app.row('Pay');
    await world.app.see('<img src=x> Pay U+202Eexe.fdpU+200B now', '.body');
    await world.app.count('main img', 0);
  });

  step('a decision becomes a rule, which is replayed and then clears its like', async ({ app }) => {
    await app.row('Claim');
    await app.see('claims 0.72');
    await app.click('Make this a rule');
    await app.see('Reaches 1 agent on 1 ship today: billing@aurora');
    await app.click('Try on past shares');
    await app.see('6 verdicts of 7 would change');
    await app.audit('policy-replay');
    await app.click('Done', 'Save policy');
    await app.see('Accept from billing@aurora');
    await app.open('Inbox');
    await app.click('Run the policies', 'Run');
    await app.count('[role=option]', 1);
  });

  step('rules are reordered by key, and the versions show the difference', async ({ app }) => {
    await app.open('Policies');
    await app.click('Edit', 'Add a rule');
    await app.fill({ Sender: 'scout@*' });
    await app.press(Key.ARROW_UP, Key.ALT);
    await app.click('Save as version 2');
    await app.see('1 · Review from scout@*', 'ins');
    await app.see('1 · Accept from billing@aurora', 'del');
  });

  step('filtered receipts are saved as CSV', async ({ app, desktop }) => {
    await app.open('Receipts');
    await app.choose('Decision', 'Rejected');
    await app.choose('Period', 'Last 7 days');
    await app.count('[role=option]', 3);
    await app.click('Export', 'Save CSV');
    const lines = readFileSync(await desktop.saveAs('receipts.csv'), 'utf8')
      .trim()
      .split('\n');
    assert.equal(lines.length, 4);
    assert.ok(lines.slice(1).every((line) => line.includes('rejected')));
  });

  step('the filtered evidence verifies as partial, and fails once it is changed', async ({ app, desktop }) => {
    await app.click('Save Evidence');
    const file = await desktop.saveAs('evidence.jsonl');
    await app.click('Verify it', 'Verify');
    await app.see('The evidence of Meridian verifies');
    await app.see(/It is partial.*3 incoming receipts/);
    await app.audit('evidence');
    writeFileSync(file, readFileSync(file, 'utf8').replace('repeats', 'is wrong'));
    await app.click('Verify');
    await app.see('does not verify', '[role=alert]');
    await app.click('Done');
  });

  step('a faulty import names its line and adds nothing; a sound one is added', async ({ app, desktop }) => {
    await app.open('Knowledge');
    await app.count('[role=option]', 3);
    await app.click('Import a file');
    const rows = 'Conclusion;Confidence\r\nTides turn at six;0,9\r\n';
    writeFileSync(desktop.path('faulty.csv'), `${rows}Too sure;7\r\n`);
    await app.upload('File', desktop.path('faulty.csv'));
    await app.see(/line 3/i, '[role=alert]');
    writeFileSync(desktop.path('sound.csv'), `\uFEFF${rows}`);
    await app.upload('File', desktop.path('sound.csv'));
    await app.click('Import');
    await app.count('[role=option]', 4);
  });

  step('a belief is retracted, then erased', async ({ app }) => {
    await app.row('Tides turn');
    await app.see('Tides turn', '.body');
    await app.click('Retract…', 'Retract');
    await app.see('Retracted', 'header .badge');
    await app.click('Erase…', 'Erase');
    await app.see('Its text was erased');
    await app.gone('Tides turn');
  });

  step('all that came from a peer is recalled, after a preview', async ({ app, meridian }) => {
    await app.open('Fleet');
    await app.click('Recall…');
    await app.see('6 items to recall');
    await app.audit('recall');
    await app.click('Recall');
    await app.count('[role=dialog]', 0);
    assert.ok((await meridian.get('/v1/beliefs?origin=foreign')).beliefs.every(({ status }) => status === 'recalled'));
  });
});
