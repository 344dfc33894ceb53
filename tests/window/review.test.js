import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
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

  step('a decision becomes a rule, which clears its like', async ({ app }) => {
    await app.row('Claim');
    await app.see('claims 0.72');
    await app.click('Make this a rule', 'Save policy');
    await app.see('Accept from billing@aurora');
    await app.open('Inbox');
    await app.click('Run the policies');
    await app.see('Policies accepted 2, rejected 0 and left 1');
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
    await app.click('CSV');
    const lines = readFileSync(await desktop.saveAs('receipts.csv'), 'utf8')
      .trim()
      .split('\n');
    assert.equal(lines.length, 4);
    assert.ok(lines.slice(1).every((line) => line.includes('rejected')));
  });
});
