import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { Key } from 'selenium-webdriver';
import { holdCalls } from './support/page.js';
import { joinCrew, secondConsole, story, twoShips } from './support/story.js';
import { until } from './support/wait.js';

const SELECTED = '[role=option][aria-selected=true]';
const SENTENCE = 'We have to reject this as the data are stale';
const QUESTION = 'Close Quarterdeck\\?';

story('two people decide on one ship', {}, (step) => {
  const ids = new Map();
  async function send({ aurora }, ...claims) {
    for (const claim of claims) ids.set(claim, await aurora.share('billing', 'keeper@meridian', claim));
    for (const claim of claims) await aurora.fate(ids.get(claim), 'pending');
  }
  const listed = async ({ meridian }, status) =>
    (await meridian.get(`/v1/federation/inbox?status=${status}&limit=1000`)).shares.map(({ preview }) => preview);
  const reason = (app) => app.driver.executeScript("return document.querySelector('.reason input').value");
  /** With no card left, every decision that the console took has reached the ship. */
  const allSent = (app) => app.count('.decision', 0);

  async function read(app, claim) {
    await app.row(claim);
    await app.see(claim, '.body');
    await app.see('Reject', '[aria-disabled=false]');
  }

  step('a captain and a reviewer have the same queue open', async (world) => {
    await Promise.all([twoShips(world), secondConsole(world)]);
    await world.meridian.put('/v1/settings/network', { crew_reach: 'loopback' });
    await joinCrew(world.second, world.meridian, 'Night reviewer', 'reviewer');
    await send(world, ...'ABCDEFGH'.split('').map((letter) => `Claim ${letter}`));
    for (const app of [world.app, world.second]) {
      await app.open('Inbox');
      await read(app, 'Claim H');
    }
  });

  step('when the other decides first, the share and the typed reason stay, and it says who', async (world) => {
    const { app, second } = world;
    await app.fill({ Reason: SENTENCE.slice(0, 4) });
    await second.click('Accept A');
    await app.see('Accepted by Night reviewer', 'footer');
    await app.gone('Claim H', '[role=option]');
    await app.press(SENTENCE.slice(4));
    assert.equal(await reason(app), SENTENCE);
    await app.see('Claim H', '.body');
    await app.see('Accept', '[aria-disabled=true]');
    await app.gone('Erase', 'footer');
    await app.audit('inbox-overtaken');
    assert.deepEqual(await app.texts('.decision'), []);
  });

  step('words typed after Enter, or into no field, decide nothing', async ({ app }) => {
    await read(app, 'Claim G');
    await app.press(SENTENCE);
    await app.fill({ Reason: 'Stale' });
    await app.press(`${Key.ENTER}are`);
    assert.equal(await reason(app), 'Staleare');
    assert.deepEqual(await app.texts('.decision'), []);
    assert.deepEqual(await app.texts('[role=option][aria-checked=true]'), []);
    await app.see('Claim G', SELECTED);
  });

  step('a decision is undone, with its share and its reason back, and the ship never hears of it', async (world) => {
    const { app } = world;
    await app.click('Reject R');
    await app.see('Claim F', SELECTED);
    await app.press('u');
    await app.see('Claim G', '.body');
    assert.equal(await reason(app), 'Staleare');
    await allSent(app);
    assert.deepEqual(await listed(world, 'rejected'), []);
  });

  step('a double click or a held key decides one share', async (world) => {
    const { app } = world;
    for (const [claim, gesture] of [
      ['Claim G', () => app.doubleClick('Accept A', 150)],
      ['Claim F', () => app.doubleClick('Accept A', 400)],
      ['Claim E', () => app.clickTwiceAtOnce('Accept A')],
      ['Claim D', () => app.hold('a')],
    ]) {
      await read(app, claim);
      await gesture();
      await app.see(claim, '.decision');
      await app.screenshot('inbox-undo');
      await allSent(app);
      assert.equal((await listed(world, 'accepted')).at(-1), claim);
    }
    assert.deepEqual(await listed(world, 'pending'), ['Claim C', 'Claim B', 'Claim A']);
    assert.deepEqual(await listed(world, 'rejected'), []);
  });

  step('a filter closes the share that it hides, and clears the marks', async ({ app }) => {
    await read(app, 'Claim B');
    await app.press('x');
    await app.see('1 share marked');
    await app.click('Filter');
    await app.fill({ Scope: 'elsewhere' });
    await app.see('No share matches');
    await app.see('the marks were cleared');
    await app.see('No share selected');
    await app.click('Clear the filter');
    await app.see('Claim C', SELECTED);
    await app.gone('marked');
  });

  step('coming back opens the newest share, and hides none', async (world) => {
    const { app } = world;
    await app.open('Keys');
    await send(world, 'Claim I', 'Claim J');
    await app.open('Inbox');
    assert.match(await app.see('Claim', SELECTED), /Claim J/);
    await app.gone('New above');
  });

  step('a decision that fails stays on screen, on any screen, and names its share', async ({ app, meridian }) => {
    await read(app, 'Claim J');
    await app.driver.executeScript(holdCalls, '/accept', 0);
    await app.press('a');
    await app.open('Keys');
    await meridian.post(`/v1/federation/inbox/${ids.get('Claim J')}/reject`);
    await app.driver.executeScript('releaseCalls()');
    await app.see(/accept failed.*Claim J.*already rejected by Script/, '.decision');
    await app.audit('decision-failed');
    await app.click('Dismiss');
    await app.open('Inbox');
  });

  step('a decision is sent after leaving the ship', async ({ second, aurora }) => {
    await read(second, 'Claim I');
    await second.press('r');
    await second.switchTo('Add a ship');
    await aurora.fate(ids.get('Claim I'), 'rejected');
    await second.click('Back to');
    await second.open('Inbox');
  });

  step('a decision is sent with the window closed', async ({ app, desktop, aurora }) => {
    await read(app, 'Claim C');
    await app.press('r');
    await app.switchTo('Close or quit');
    await desktop.operate(QUESTION, ['key', 'Return']);
    await aurora.fate(ids.get('Claim C'), 'rejected');
  });

  step('a decision is sent before the console quits', async ({ second, aurora }) => {
    const pid = await second.pid();
    await read(second, 'Claim B');
    await second.press('r');
    await second.see('Claim B', '.decision');
    process.kill(pid, 'SIGTERM');
    await second.ended(pid);
    await aurora.fate(ids.get('Claim B'), 'rejected');
    await second.restart();
    await second.open('Inbox');
    assert.deepEqual(await second.texts('.decision'), []);
  });

  step('after a kill, the next start says what was not sent, and can send it', async (world) => {
    const { second, aurora } = world;
    const kept = () => readFileSync(second.desktop.path('.local/share/quarterdeck/unsent-decisions.json'), 'utf8');
    await read(second, 'Claim A');
    await second.fill({ Reason: 'Too old' });
    await second.driver.executeScript(holdCalls, '/reject', 0);
    await second.click('Reject R');
    await until('the decision to be written down', () => kept().includes(ids.get('Claim A')));
    assert.doesNotMatch(kept(), /Claim A/);
    await second.restart();
    await second.see(/reject 1 share was left unfinished.*Claim A.*billing@aurora/, '.decision');
    await second.audit('decision-interrupted');
    assert.deepEqual(await listed(world, 'pending'), ['Claim A']);
    await second.click('Send 1 decision');
    assert.equal((await aurora.fate(ids.get('Claim A'), 'rejected')).reason, 'Too old');
  });

  step('all 130 are marked, and stay so while one is read and others arrive', async (world) => {
    const { second } = world;
    await send(world, ...Array.from({ length: 130 }, (_, place) => `Bulk ${place + 1}.`));
    await second.resize(960, 640);
    await second.open('Inbox');
    await second.click('Mark all');
    await second.see('130 shares marked');
    await read(second, 'Bulk 129.');
    await second.gone('Bulk 128.', '.body');
    await send(world, 'Late 1', 'Late 2');
    await second.see('Pending 132');
    await second.audit('inbox-marked');
    await second.click('Show 130 marked');
    await second.see('130 shares marked');
  });

  step('a batch is undone, with its marks back', async ({ second }) => {
    await second.click('Accept 130', 'Undo');
    await second.see('130 shares marked');
    await allSent(second);
  });

  step('a running batch stays in view and can be stopped, and its result names what failed', async (world) => {
    const { second, meridian } = world;
    await meridian.post(`/v1/federation/inbox/${ids.get('Bulk 127.')}/reject`);
    await second.driver.executeScript(holdCalls, '/accept', 10);
    await second.click('Accept 130');
    await second.see('10 sent', '.decision');
    await second.press(Key.ESCAPE);
    await second.screenshot('batch-running');
    await second.click('Stop');
    await second.driver.executeScript('releaseCalls()');
    await second.see(
      /10 shares accepted · 1 failed · 119 not sent.*Bulk 127\..*already rejected by Script/,
      '.decision',
    );
    await second.audit('batch-result');
    assert.equal((await listed(world, 'pending')).length, 121);
    await second.click('Send 119 decisions');
    await second.see('119 shares accepted', '.decision');
    assert.deepEqual(await listed(world, 'pending'), ['Late 2', 'Late 1']);
  });

  step('a dialog does not hold a decision back, and closing it in time leaves Undo', async (world) => {
    const { second, aurora } = world;
    async function rejectAndOpenDialog() {
      await read(second, 'Late 2');
      await second.press('r');
      await second.press('k', Key.CONTROL);
      await second.count('[role=dialog]', 1);
    }
    await second.open('Inbox');
    await rejectAndOpenDialog();
    await second.press(Key.ESCAPE);
    await second.click('Undo');
    await second.count('.decision.held', 0);
    assert.deepEqual(await listed(world, 'pending'), ['Late 2', 'Late 1']);

    await rejectAndOpenDialog();
    await second.press('u');
    await aurora.fate(ids.get('Late 2'), 'rejected');
    await second.count('[role=dialog]', 1);
  });
});
