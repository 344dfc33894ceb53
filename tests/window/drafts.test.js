import assert from 'node:assert/strict';
import { serve } from './support/ship.js';
import { story, twoShips } from './support/story.js';

const DIALOG = '[role=dialog]';
const POLICY = '/v1/federation/policies/pol_gate';
const REJECT = { match: { peer_pattern: '*@aurora' }, action: 'reject' };
const ACCEPT = { match: { peer_pattern: '*' }, action: 'accept' };

async function edit({ app, meridian }, rules) {
  const { version } = await meridian.put(POLICY, { rules });
  await app.open('Policies');
  await app.see(`Version ${version} ·`);
  await app.click('Edit');
}

async function keepMine({ app, meridian }) {
  await app.click('Keep mine', 'Save as version');
  await app.count(DIALOG, 0);
  return (await meridian.get(POLICY)).rules;
}

story('nobody’s edits are dropped unasked', {}, (step) => {
  step('three ships are paired', async (world) => {
    await twoShips(world);
    world.borealis = await serve(world.desktop, 'Borealis');
    await world.borealis.pair(world.meridian, 'borealis', 'meridian');
    await world.meridian.post('/v1/federation/policies', { policy_id: 'pol_gate', rules: [{ action: 'review' }] });
  });

  step('a reason outlasts “Make this a rule”', async ({ app, aurora }) => {
    await aurora.share('billing', 'keeper@meridian', 'Invoices repeat');
    await app.open('Inbox');
    await app.fill({ Reason: 'Seen twice' });
    await app.click('Make this a rule', 'Cancel');
    await app.open('Inbox');
    await app.holds({ Reason: 'Seen twice' });
  });

  step('filters outlast a visit to another screen, but hide no record that is asked for', async (world) => {
    const { app, aurora } = world;
    await aurora.fate(await aurora.share('billing', 'keeper@meridian', 'Ice ahead'), 'pending');
    await app.open('Inbox');
    await app.click('Filter');
    await app.fill({ Scope: 'nowhere' });
    await app.open('Receipts');
    await app.choose('Decision', 'Held for review');
    await app.click('Open share');
    await app.see('Ice ahead', '[role=option]');
    await app.open('Receipts');
    await app.holds({ Decision: 'review' });
    await app.open('Inbox');
    await app.holds({ Scope: 'nowhere' });
  });

  step('unsaved settings outlast another tab and screen, until they are discarded', async ({ app, meridian }) => {
    const { keep } = await meridian.get('/v1/settings/backups');
    await app.open('Settings');
    await app.click('Backups');
    await app.fill({ 'Backups to keep': '42' });
    await app.click('Network');
    await app.open('Overview');
    await app.open('Settings');
    await app.click('Backups');
    await app.holds({ 'Backups to keep': '42' });
    await app.see('Not saved yet');
    await app.audit('settings-draft');
    await app.click('Discard');
    await app.holds({ 'Backups to keep': String(keep) });
  });

  step('keeping mine keeps their change to another rule', async (world) => {
    const { app, meridian } = world;
    await edit(world, [REJECT, { ...ACCEPT, action: 'review' }]);
    await app.fill({ 'Reason for the sender': 'Audit' });
    await meridian.put(POLICY, { rules: [REJECT, { ...ACCEPT, approvals: 2 }] });
    await app.see('Keeping yours also keeps all of their changes', DIALOG);
    assert.deepEqual(await keepMine(world), [
      { ...REJECT, reason: 'Audit' },
      { ...ACCEPT, approvals: 2 },
    ]);
  });

  step('what cannot be merged is named, and no edit lands on a rule that moved', async (world) => {
    const { app, meridian } = world;
    const review = { ...ACCEPT, action: 'review' };
    await edit(world, [REJECT, review]);
    await app.fill({ 'Reason for the sender': 'Mine' });
    await meridian.put(POLICY, { rules: [{ ...REJECT, reason: 'Theirs' }, review] });
    await app.see('Rule 1: Reason for the sender', `${DIALOG} .notice li`);
    await meridian.put(POLICY, { name: 'Gate', rules: [{ ...review, approvals: 2 }, REJECT] });
    await app.see(/All the rules.*1 · Review from anyone · Two approvers; 2 · Reject/, `${DIALOG} .notice li`);
    await app.audit('policy-clash-named');
    assert.deepEqual(await keepMine(world), [{ ...REJECT, reason: 'Mine' }, review]);
    assert.equal((await meridian.get(POLICY)).name, 'Gate');
  });

  step('keeping my exception keeps theirs for another peer', async ({ app, meridian, aurora, borealis }) => {
    const [mine, theirs] = await Promise.all([aurora, borealis].map(async (ship) => (await ship.get('/v1/ship')).did));
    const other = { peer: theirs, memory_policy: 'selective' };
    await app.open('Settings');
    await app.click('Standing Orders');
    await app.choose('Policy for aurora', 'Full');
    await meridian.put('/v1/standing-orders', { exceptions: [other, { ...other, peer: mine }] });
    await app.see('changed elsewhere');
    assert.deepEqual(await app.texts('.notice li'), ['Policy for aurora']);
    await app.audit('orders-clash');
    await app.click('Keep mine', 'Save');
    await app.see('Standing Orders saved');
    const { exceptions } = await meridian.get('/v1/standing-orders');
    assert.deepEqual(new Set(exceptions), new Set([other, { peer: mine, memory_policy: 'full' }]));
  });

  step('an error leaves its field when that is edited', async (world) => {
    const { app } = world;
    await edit(world, [REJECT]);
    await app.fill({ Sender: 'a@b@c' });
    await app.click('Save as version');
    await app.see('Sender must be like', '.fault');
    await app.fill({ Sender: '' });
    await app.gone('must be like');
    await app.click('Cancel');
  });

  step('a value that its field cannot take is refused in the form’s words', async (world) => {
    const { app } = world;
    await edit(world, [REJECT]);
    await app.fill({ Priority: '', 'Least confidence': '7' });
    await app.click('Save as version');
    await app.see('Priority must be filled in.', '.fault');
    await app.see('Least confidence must be from 0 to 1.', '.fault');
    await app.audit('policy-out-of-range');
    await app.fill({ Priority: '1', 'Least confidence': '0.7' });
    await app.count('.fault', 0);
    await app.click('Cancel');
    await app.open('Settings');
    await app.click('Backups');
    await app.fill({ 'Hours between backups': '1.5', 'Backups to keep': '0' });
    await app.click('Save');
    await app.see('Hours between backups must be a whole number.', '.fault');
    await app.see('Backups to keep must be 1 or more.', '.fault');
    await app.click('Discard');
    await app.count('.fault', 0);
  });

  step('the draft of a policy that is deleted meanwhile is saved as a new one', async (world) => {
    const { app, meridian } = world;
    await edit(world, [REJECT]);
    await app.fill({ Name: 'Rescued' });
    await meridian.call('DELETE', POLICY);
    await app.see('This policy was deleted while you were editing', DIALOG);
    await app.audit('policy-deleted-meanwhile');
    await app.click('Save as a new policy');
    await app.see('Rescued', 'main h2');
    const { policies } = await meridian.get('/v1/federation/policies');
    assert.deepEqual(
      policies.map(({ name, version, rules }) => ({ name, version, rules })),
      [{ name: 'Rescued', version: 1, rules: [REJECT] }],
    );
  });
});
