import assert from 'node:assert/strict';
import { Key } from 'selenium-webdriver';
import { editDatabase } from './support/database.js';
import { serve } from './support/ship.js';
import { story, twoShips } from './support/story.js';
import { until } from './support/wait.js';

const DIALOG = '[role=dialog]';
const ROW = '[role=option]';

/** Shares a new belief, and has the other ship accept it. Returns the share's id and the belief's. */
async function give(from, to, conclusion) {
  const [{ name: agent }] = (await from.get('/v1/agents')).agents;
  const recipient = agent === 'keeper' ? 'billing@aurora' : 'keeper@meridian';
  const share = await from.share(agent, recipient, conclusion);
  const { items } = await from.fate(share, 'pending');
  await to.post(`/v1/federation/inbox/${share}/accept`);
  await from.fate(share, 'accepted');
  return { share, belief: items.find(({ chosen }) => chosen).id };
}

const beliefs = async (ship, query = '') => (await ship.get(`/v1/beliefs?${query}`)).beliefs;
const newestWithdrawal = async (ship) => (await ship.get('/v1/withdrawals')).withdrawals[0];

// The dark story runs in the smallest window.
for (const theme of ['light', 'dark']) {
  const dark = theme === 'dark';
  const audit = (app, name) => app.audit(`${theme}-back-${name}`);
  async function start(world) {
    await twoShips(world, { dark });
    if (dark) await world.app.resize(960, 640);
  }

  story(`taking back, in ${theme}`, {}, (step) => {
    step('two ships are paired', start);

    step('a belief is corrected, and the peer is told and offered the new one', async ({ app, aurora, meridian }) => {
      const { belief } = await give(meridian, aurora, 'The bridge bears ten tons');
      await meridian.post('/v1/beliefs', {
        agent: 'keeper',
        conclusion: 'Lorries may cross',
        confidence: 0.6,
        supported_by: [belief],
      });
      await app.open('Knowledge');
      await app.row('bears ten tons');
      await app.see('bears ten tons', '.body strong');
      await app.click('Correct…');
      await app.fill({ 'New conclusion': 'The bridge bears six tons', Reason: 'Surveyed again' });
      await audit(app, 'correct');
      await app.click('Correct');
      await app.see(/billing@aurora Pending.*aurora.*Confirmed/, DIALOG);
      await audit(app, 'corrected');
      await app.click('Done');
      await app.see(/What it corrects/i);
      await app.see(/Old.*ten tons.*New.*six tons.*Surveyed again/, '.old-and-new');
      await app.see(/What it rests on.*4417/i, '.section');
      await app.click('Open the old belief');
      await app.see('Corrected', 'header .badge');
      await app.see(/Corrected by .*Surveyed again.*aurora.*Confirmed/, '.section');
      await app.see(/Old.*ten tons.*New.*six tons/, '.old-and-new');
      await app.gone('Retract…');
      await audit(app, 'old-belief');
      const [copy] = await beliefs(aurora, 'only_withdrawn=true');
      assert.equal(copy.withdrawal.reason, 'Surveyed again');
    });

    step('the withdrawal shows in what rests on it, in the list and in the outbox', async ({ app }) => {
      await app.row('Lorries may cross');
      await app.see(/ten tons Corrected by .*Surveyed again/, '.line');
      await audit(app, 'support');
      await app.choose('Standing', 'Only withdrawn');
      await app.count(ROW, 1);
      await app.see(/ten tons Corrected/, ROW);
      await app.choose('Standing', 'Those that stand');
      await app.click('Outbox');
      await app.row('Surveyed again');
      await app.see(/Accepted on aurora.*Corrected by .*Surveyed again/, '.steps');
      await audit(app, 'outbox');
    });

    step('a peer’s correction shows beside our copy of the old belief', async ({ app, aurora, meridian }) => {
      const { belief } = await give(aurora, meridian, 'The ferry leaves at nine');
      const correction = { conclusion: 'The ferry leaves at ten', confidence: 0.9, reason: '<b>Winter</b> times' };
      await aurora.post('/v1/beliefs', { ...correction, replaces: [belief] });
      await app.open('Inbox');
      await app.see(/Old.*at nine.*New.*at ten.*<b>Winter<\/b> times/, '.old-and-new');
      await audit(app, 'incoming');
      await app.click('Accept A');
      await app.see('Nothing waits for review');
      await app.count('.decision', 0);
      await app.click('Accepted');
      await app.row('at nine');
      await app.see(/Corrected.*Winter/, ROW);
      await app.see(/Corrected, on word from aurora.*Winter/, '.steps');
      await audit(app, 'inbox');
      await app.click('Our copy');
      await app.see(/Old.*at nine.*New.*at ten/, '.old-and-new');
      await app.click('Open the new belief');
      await app.see('Retract…');
      await app.gone('Correct…');
    });

    step('a recalled belief is readmitted', async ({ app, meridian }) => {
      await meridian.post('/v1/recalls', { peer: 'aurora', reason: 'Under review' });
      await app.see(/Recalled by Script.*Under review/, '.line');
      await app.see('Retract…');
      await app.click('Readmit…');
      await audit(app, 'readmit');
      await app.click('Readmit');
      await app.gone('Recalled', 'header .badge');
      assert.equal((await beliefs(meridian, 'q=ferry')).length, 1);
    });

    step('an erased belief can still be retracted, once, past a pause', async ({ app, aurora, meridian }) => {
      await give(meridian, aurora, 'The well is dry');
      await meridian.post('/v1/peers/aurora/pause');
      await app.row('The well is dry');
      await app.see('The well is dry', '.body strong');
      await app.click('Erase…', 'Erase');
      await app.see('Its text was erased');
      await app.click('Retract…', 'Retract');
      await app.see(/Retracted by.*aurora.*Confirmed.*Erased by/, '.section');
      await app.gone('Retract…');
      await meridian.post('/v1/peers/aurora/resume');
    });

    step('a subject is erased after a preview, and the peer’s answers are shown', async ({ app, aurora, meridian }) => {
      await give(meridian, aurora, 'Edda Voss owes us money');
      const refused = await aurora.share('billing', 'keeper@meridian', 'A rumour');
      await aurora.fate(refused, 'pending');
      await meridian.post(`/v1/federation/inbox/${refused}/reject`, { reason: 'It is about Edda Voss' });
      await meridian.post('/v1/federation/policies', {
        name: 'Edda Voss',
        rules: [{ action: 'review' }],
      });
      await app.fill({ 'Search beliefs': 'Edda Voss' });
      await app.count(ROW, 1);
      await app.click('Withdrawals', 'Erase a subject…');
      await app.fill({ 'Name or phrase': 'edda voss', Reason: 'Asked by Edda Voss' });
      await app.click('Preview');
      await app.see('holds the text that is to be erased', '.fault');
      await audit(app, 'subject');
      await app.fill({ Reason: 'Case 12' });
      await app.click('Preview');
      await app.see(
        /1 item, 1 share.*Ships asked to erase aurora.*cannot be erased.*owes us money.*To aurora/i,
        DIALOG,
      );
      await audit(app, 'subject-preview');
      assert.equal((await beliefs(meridian, 'q=Voss')).length, 1, 'a preview erases nothing');
      await app.click('Erase');
      await app.see(/The subject is erased.*Its captain decides/, DIALOG);
      await audit(app, 'subject-erased');
      await app.click('Done');

      const { withdrawal_id: request } = await newestWithdrawal(aurora);
      await aurora.post(`/v1/withdrawals/${request}/keep`);
      await app.see(/aurora.*Kept the text/, '.line');
      await aurora.post(`/v1/withdrawals/${request}/erase`);
      await app.see(/aurora.*Erased the text/, '.line');
      await audit(app, 'withdrawal');
    });

    step('the console keeps nothing of the phrase', async ({ app }) => {
      // From here on, even one frame of cached text is noticed.
      await app.driver.executeScript(`new MutationObserver(() => {
        window.leaked ||= /voss/i.test(document.body.textContent);
      }).observe(document.body, { subtree: true, childList: true, characterData: true })`);
      await app.click('Erase a subject…');
      await app.holds({ 'Name or phrase': '' });
      await app.press(Key.ESCAPE);
      await app.click('Beliefs');
      await app.holds({ 'Search beliefs': '' });
      await app.see('six tons', ROW);
      await app.open('Inbox');
      await app.click('Rejected');
      await app.see('Its reason was erased', '.steps');
      assert.equal(await app.driver.executeScript('return window.leaked'), false);
    });

    step('a peer’s request to erase is kept, and then granted', async ({ app, aurora, meridian }) => {
      await give(aurora, meridian, 'Ilka Brandt has moved house');
      await aurora.post('/v1/erasures', { text: 'Ilka Brandt', reason: 'Case 13' });
      const answered = (erasure) =>
        until(erasure, async () => (await newestWithdrawal(aurora)).deliveries[0].erasure === erasure);
      await app.open('Overview');
      await app.see('1 request to erase waits');
      await app.see(/Knowledge 1/, '.nav-link');
      await audit(app, 'overview');
      await app.click('Answer');
      await app.see(/Case 13.*Ilka Brandt has moved/, '.body');
      await app.choose('Status', 'Requests to erase');
      await app.count(ROW, 1);
      await audit(app, 'request');
      await app.click('Keep…', 'Keep');
      await app.see('We kept the text');
      await answered('kept');
      await app.click('Erase…', 'Erase');
      await app.see('We erased the text');
      await app.gone('Ilka');
      await answered('erased');
    });

    step('a retired agent leaves the peer’s list', async ({ app, aurora, meridian }) => {
      await meridian.post('/v1/agents', { name: 'scout' });
      await aurora.knows('scout@meridian');
      await app.open('Agents');
      await app.row('scout');
      await app.see('scout', 'h2');
      await app.click('Retire…');
      await audit(app, 'retire');
      await app.click('Retire');
      await app.see('scout Retired', ROW);
      await app.gone('New token');
      await until('scout to leave', async () =>
        (await aurora.get('/v1/recipients')).recipients.every(({ address }) => address !== 'scout@meridian'),
      );
    });

    step('after a restore, what came again is listed until a token is made', async (world) => {
      const { app, desktop, aurora, meridian, kit } = world;
      const backup = desktop.path('meridian.age');
      await meridian.qdctl('backup', backup);
      await give(aurora, meridian, 'Sent after the backup');
      await app.restart({ dark, env: { XDG_DATA_HOME: desktop.path('new machine') } });
      if (dark) await app.resize(960, 640);
      await app.click('Restore a backup');
      await app.fill({ 'Backup file': backup });
      await app.upload('Kit file', kit);
      await app.click('Restore', 'Review and resume');
      await app.see('1 share will come again', DIALOG);
      await audit(app, 'resume');
      await app.click('Resume');
      await app.see('before you give agents new tokens', '.banners');
      await audit(app, 'restored');
      await app.click('See what came again…');
      await app.see('Sent after the backup', DIALOG);
      await audit(app, 'came-again');
      await app.click('Recall…', 'Recall');
      await app.see(/Sent after the backup.*Recalled/, '.line');
      await app.click('Erase…', 'Erase');
      await app.see('Text erased', DIALOG);
      await app.click('Done');
      await app.open('Agents');
      await app.row('keeper');
      await app.click('New token');
      await app.see('Repeat your recalls and erasures first', DIALOG);
      await audit(app, 'first-token');
      await app.click('Make token', 'Done');
      await app.gone('The restore brings back');
    });

    step('a peer is offboarded, and confirms the withdrawal though it is blocked', async ({ app, aurora }) => {
      const [offer] = (await aurora.get('/v1/federation/inbox?status=pending')).shares;
      await aurora.post(`/v1/federation/inbox/${offer.share_id}/accept`);
      assert.equal((await beliefs(aurora, 'origin=foreign')).length, 1);
      const pending = await aurora.share('billing', 'keeper@meridian', 'One last thing');
      await aurora.fate(pending, 'pending');
      await app.open('Fleet');
      await app.click('Offboard…');
      await app.see('1 pending share from it', DIALOG);
      await app.click('Recall what it gave us', 'Withdraw what we gave it');
      await app.fill({ Reason: 'Contract ended' });
      await audit(app, 'offboard');
      await app.click('Offboard');
      await app.see(/aurora is offboarded.*Recalled [1-9].*Withdrawn [1-9].*Confirmed/, DIALOG);
      await audit(app, 'offboarded');
      await app.click('Done');
      await app.see('aurora Blocked', ROW);
      assert.deepEqual(await beliefs(aurora, 'origin=foreign'), []);
      assert.equal((await newestWithdrawal(aurora)).reason, 'Contract ended');
    });
  });

  // It has a ship of its own, since one whose log was edited cannot be restored.
  story(`retention, in ${theme}`, {}, (step) => {
    step('two ships are paired', start);

    step('retention rules are saved only after their preview', async ({ app, desktop, meridian }) => {
      const stored = async () => (await meridian.get('/v1/settings/retention')).rules;
      const record = (conclusion) =>
        meridian.post('/v1/beliefs', { agent: 'keeper', scope: 'chat', conclusion, confidence: 1 });
      const { belief_id: old } = await record('Said long ago');
      await record('Said today');
      // A ship's clock cannot be set from outside.
      const longAgo = new Date(Date.now() - 40 * 86_400_000).toISOString();
      await editDatabase(
        desktop,
        meridian.home,
        `UPDATE log SET time = '${longAgo}' WHERE idx = (SELECT idx FROM items WHERE id = '${old}')`,
      );
      await app.open('Settings');
      await app.click('Retention', 'Add a rule', 'Save');
      await app.see(/workspace/i, '.fault');
      await app.fill({ Scope: 'chat', 'Erase after days': '30' });
      await audit(app, 'retention');
      await app.click('Save');
      await app.see(/1 item to erase now Said long ago/i, DIALOG);
      await audit(app, 'retention-preview');
      assert.deepEqual(await stored(), []);
      await app.click('Save and erase');
      await app.see('Retention rules saved');
      assert.deepEqual(await stored(), [{ workspace: null, scope: 'chat', days: 30 }]);
      assert.equal((await meridian.get(`/v1/items/${old}`)).withdrawal.cause, 'expired');
      assert.equal((await beliefs(meridian, 'scope=chat')).length, 1);
    });
  });
}

story('a request to erase, from an author that has moved', {}, (step) => {
  step('two ships are paired', (world) => twoShips(world));

  step(
    'the copy that came from its old home is shown before it goes too',
    async ({ app, desktop, aurora, meridian }) => {
      const cygnus = await serve(desktop, 'Cygnus');
      await cygnus.pair(aurora, 'cygnus', 'aurora');
      await cygnus.pair(meridian, 'cygnus', 'meridian');
      await cygnus.put('/v1/standing-orders', { memory_policy: 'full' });
      await meridian.post('/v1/agents', { name: 'clerk' });
      const { belief } = await give(aurora, meridian, 'Ilka Brandt has moved house');

      await aurora.transfer('billing', cygnus, 'cygnus');
      await cygnus.knows('clerk@meridian');
      const again = { agent: 'billing', recipient_id: 'clerk@meridian', beliefs: [belief], release: true };
      await cygnus.fate((await cygnus.post('/v1/federation/share', again)).share_id, 'pending');
      await cygnus.post('/v1/erasures', { text: 'Ilka Brandt' });

      await app.open('Overview');
      await app.click('Answer');
      await app.see(/came another way.*Ilka Brandt has moved house.*Held by keeper/i, '.body');
      await app.audit('back-other-copies');
      await app.click('Erase…');
      await app.see('1 other item that came another way', DIALOG);
      await app.audit('back-other-copies-confirm');
      await app.click('Erase');
      await app.see('We erased the text');
      await app.gone('Ilka');
      assert.deepEqual(await beliefs(meridian, 'q=Ilka&withdrawn=true'), []);
    },
  );
});
