import assert from 'node:assert/strict';
import { serve } from './support/ship.js';
import { story, twoShips } from './support/story.js';
import { until } from './support/wait.js';

const DIALOG = '[role=dialog]';
const BLOCKED = '[role=dialog] [aria-disabled=true]';

story('a question is answered about what it showed', {}, (step) => {
  step('two ships are paired', twoShips);

  step('an object that moves while its approval is open is not approved', async ({ app, meridian }) => {
    const { token } = await meridian.post('/v1/agents', { name: 'pilot' });
    const register = (url) => meridian.as(token)('POST', '/v1/objects', { key: 'TIDES', url, replace: true });
    await register('http://127.0.0.1:9/old');
    await app.open('Access');
    await app.click('Objects', 'Approve…');
    await app.see('127.0.0.1:9/old', DIALOG);
    await register('http://127.0.0.1:9/new');
    await app.see(/9\/old.*changed while you were reading.*9\/new/, DIALOG);
    await app.see('Approve', BLOCKED);
    await app.audit('object-moved');
    await app.click('Cancel', 'Approve…', 'Approve');
    await app.count(DIALOG, 0);
    const { url, status } = (await meridian.get('/v1/objects')).objects.find(({ key }) => key === 'TIDES');
    assert.deepEqual([url, status], ['http://127.0.0.1:9/new', 'approved']);
  });

  step('a policy that changes while its deletion is open is not deleted', async ({ app, meridian }) => {
    await meridian.post('/v1/federation/policies', { policy_id: 'pol_gate', rules: [{ action: 'review' }] });
    await app.open('Policies');
    await app.click('Delete…');
    await app.see('Review from anyone', DIALOG);
    await meridian.put('/v1/federation/policies/pol_gate', { rules: [{ action: 'reject' }] });
    await app.see(/Review from anyone.*changed while you were reading.*Script made version 2/, DIALOG);
    await app.see('Delete', BLOCKED);
    await app.audit('policy-delete-changed');
    await app.click('Cancel', 'Delete…', 'Delete');
    await app.see('No policies yet');
  });

  step('the policies run on the pending shares only after a question', async ({ app, aurora, meridian }) => {
    const shares = [];
    for (const text of ['Fog at dawn', 'Ice ahead'])
      shares.push(await aurora.share('billing', 'keeper@meridian', text));
    for (const share of shares) await aurora.fate(share, 'pending');
    await meridian.post('/v1/federation/policies', { rules: [{ action: 'accept' }] });
    await app.open('Inbox');
    await app.click('Run the policies');
    await app.see(/on 2 pending shares\?.*cannot be undone/, DIALOG);
    await app.audit('run-policies');
    await app.click('Cancel');
    assert.equal((await meridian.get('/v1/overview')).pending_shares, 2);
    await app.click('Run the policies', 'Run');
    await app.see('Policies accepted 2, rejected 0 and left 0');
  });

  step('a recall’s count follows what is accepted meanwhile, and says so', async ({ app, aurora, meridian }) => {
    const recalled = async () => (await meridian.post('/v1/recalls/preview', { peer: 'aurora' })).item_count;
    await meridian.post('/v1/federation/policies', { rules: [{ action: 'accept' }] });
    const before = await recalled();
    await app.open('Fleet');
    await app.click('Recall…');
    await app.see(new RegExp(`${before} items to recall`, 'i'), DIALOG);
    await aurora.fate(await aurora.share('billing', 'keeper@meridian', 'Wind rising'), 'accepted');
    await app.see(new RegExp(`${before + 2} items to recall`, 'i'), DIALOG);
    await app.see(`It was ${before} items when you opened this`, DIALOG);
    await app.audit('recall-grown');
    await app.click('Recall');
    await app.see(`Recalled ${before + 2} items`);
  });

  step('a ship whose check words change is admitted only after another look', async ({ app, desktop, meridian }) => {
    const cygnus = await serve(desktop, 'Cygnus');
    async function join() {
      const { invite } = await meridian.post('/v1/peers/invites');
      return (await cygnus.post('/v1/peers/join', { invite, name: 'meridian' })).check_words;
    }
    const first = await join();
    await app.open('Fleet');
    await app.row('Cygnus');
    await app.see(first, '.check-words');
    await app.see(await join(), '.check-words');
    await app.see('The words changed while you were reading');
    await app.see('The words match', 'button[aria-disabled=true]');
    await app.audit('admission-new-words');
    await app.click('I have compared these', 'The words match');
    await until('the admission', async () => (await cygnus.get('/v1/peers')).peers[0].status === 'admitted');
  });

  step('a reset says at once that an open transfer holds it up', async ({ app, meridian }) => {
    await meridian.post('/v1/transfers', { agent: 'keeper', peer: 'aurora' });
    await app.open('Settings');
    await app.click('This ship', 'Reset…');
    await app.see('cannot be reset while it has 1 open transfer', DIALOG);
    await app.audit('reset-held-up');
    await app.click('Open Transfers');
    await app.see('keeper to aurora', 'h2');
  });

  step('a transfer is approved on the terms that its dialog showed, or not at all', async (world) => {
    const { app, aurora, meridian } = world;
    await app.click('Approve…');
    await app.see('Policy Clean Room', DIALOG);
    await aurora.put('/v1/standing-orders', { memory_policy: 'full' });
    await app.see('Full Portability', 'main');
    await app.click('Approve');
    await app.see(/terms/, `${DIALOG} [role=alert]`);
    await app.see('Policy Clean Room', DIALOG);
    assert.equal((await meridian.get('/v1/transfers')).transfers[0].approved_by_us, false);
  });

  step('an arrival is not approved under Standing Orders that its dialog did not show', async (world) => {
    const { app, aurora, meridian } = world;
    await app.click('Cancel');
    await aurora.post('/v1/agents', { name: 'rover' });
    const { transfer_id: id } = await aurora.post('/v1/transfers', { agent: 'rover', peer: 'meridian' });
    await app.row('rover');
    await app.click('Approve…');
    await app.see('Clean Room', DIALOG);
    await meridian.put('/v1/standing-orders', { memory_policy: 'selective' });
    await app.see('Selective', 'main');
    await app.click('Approve');
    await app.see(/terms/, `${DIALOG} [role=alert]`);
    await app.audit('arrival-terms-changed');
    assert.equal((await meridian.get(`/v1/transfers/${id}`)).approved_by_us, false);
  });
});
