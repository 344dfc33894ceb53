import assert from 'node:assert/strict';
import { serve } from './support/ship.js';
import { story, twoShips } from './support/story.js';
import { until } from './support/wait.js';

story('a screen says only what is true', {}, (step) => {
  step('two ships are paired', twoShips);

  step('a backup whose dialog is cancelled was not made', async ({ app, desktop, meridian }) => {
    await app.open('Settings');
    await app.click('Backups', 'Back up now…');
    await desktop.cancelFileDialog('Save as');
    await app.settled();
    await app.see('No backup yet');
    assert.equal((await meridian.get('/v1/overview')).last_backup_at, null);
    await app.click('Back up now…');
    await desktop.saveAs('meridian.age');
    await app.see('Last backup: today');
  });

  step('a rule that wants two people is not shown as having decided', async ({ app, aurora, meridian }) => {
    await meridian.post('/v1/federation/policies', {
      policy_id: 'pol_two',
      rules: [{ action: 'accept', approvals: 2 }],
    });
    await aurora.share('billing', 'keeper@meridian', 'Invoices are late');
    await app.open('Inbox');
    await app.see('Asks for two people', '.badge.warn');
    await meridian.put('/v1/federation/policies/pol_two', { rules: [{ action: 'review' }] });
    await app.see('have changed since this share was judged');
    await app.audit('inbox-older-rules');
    await app.click('Apply today’s rules…');
    await app.see('This cannot be undone', '[role=dialog]');
    await app.audit('inbox-apply-rules');
    await app.click('Apply');
    await app.see('Leaves it to a person', '.badge');
  });

  step('a blocked peer’s share is marked, and cannot be accepted', async ({ app, meridian }) => {
    await meridian.post('/v1/peers/aurora/block');
    await app.see('Peer blocked', '[role=option]');
    await app.see('nothing from it can be accepted');
    await app.see('Accept', 'button[aria-disabled=true]');
    await app.audit('inbox-blocked');
    await meridian.post('/v1/peers/aurora/resume');
  });

  step('the items left in a large share are all counted', async ({ app, aurora }) => {
    const beliefs = [];
    for (let number = 0; number < 300; number++) {
      const belief = { agent: 'billing', conclusion: `Reading ${number}`, confidence: 0.5 };
      beliefs.push((await aurora.post('/v1/beliefs', belief)).belief_id);
    }
    await aurora.post('/v1/federation/share', { recipient_id: 'keeper@meridian', beliefs });
    await app.row('Reading 0');
    await app.click('Show more (275 left)', 'Show more (175 left)', 'Show more (75 left)');
    await app.see('Reading 299');
  });

  step('items of two scopes are shared into the one that is chosen', async ({ app, aurora, meridian }) => {
    for (const scope of ['tides', 'winds']) {
      await meridian.post('/v1/beliefs', { agent: 'keeper', conclusion: `About ${scope}`, confidence: 0.5, scope });
    }
    await app.open('Knowledge');
    for (const text of ['About tides', 'About winds']) {
      await app.row(text);
      await app.press('x');
    }
    await app.click('Share 2');
    await app.choose('Recipient', 'billing');
    await app.choose('Scope', 'winds');
    await app.see('2 items, to default / winds');
    await app.audit('share-two-scopes');
    await app.click('Send');
    assert.equal(
      (await until('the share', async () => (await aurora.get('/v1/federation/inbox')).shares[0])).scope,
      'winds',
    );
  });

  step('an endpoint is replaced only after asking', async ({ app, meridian }) => {
    await meridian.post('/v1/objects', { key: 'TIDES', url: 'http://127.0.0.1:9/old' });
    await meridian.post('/v1/capabilities', { audience: 'aurora', objects: ['TIDES'] });
    await meridian.post('/v1/capabilities', { audience: 'aurora', objects: ['NOW'] });
    await app.open('Access');
    await app.click('Objects', 'Register an endpoint');
    await app.fill({ Key: 'TIDES', Address: 'http://127.0.0.1:9/new' });
    await app.see('TIDES already runs http://127.0.0.1:9/old');
    await app.see('Register', '[role=dialog] [aria-disabled=true]');
    await app.audit('object-replace');
    await app.click('Replace it, and end', 'Replace');
    await app.count('[role=dialog]', 0);
    const { capabilities } = await meridian.get('/v1/capabilities');
    assert.deepEqual(
      capabilities.map(({ revoked }) => revoked),
      [false, true],
    );
  });

  step('a reset names all that goes', async ({ app }) => {
    await app.open('Settings');
    await app.click('This ship', 'Reset…');
    await app.see(/Removed 1 policy, 1 object Revoked 1 capability/, '[role=dialog]');
    await app.audit('reset');
    await app.click('Cancel');
  });

  step('an erased share says so in its row and its story', async ({ app, aurora, meridian }) => {
    const share = await aurora.share('billing', 'keeper@meridian', 'The safe is aft');
    await aurora.fate(share, 'pending');
    await meridian.post(`/v1/federation/inbox/${share}/reject`);
    await meridian.post(`/v1/federation/inbox/${share}/erase`);
    await app.open('Inbox');
    await app.click('Rejected');
    await app.see(/Received .* · Text erased/, '.steps');
    await app.see('Text erased', '[role=option]');
    await app.audit('share-erased');
  });

  step('a transfer says which skills travel, and that its link is down', async ({ app, aurora, meridian }) => {
    await aurora.put('/v1/standing-orders', { memory_policy: 'selective' });
    await meridian.put('/v1/agents/keeper', { skills: ['tides', 'winds'] });
    await meridian.post('/v1/transfers', { agent: 'keeper', peer: 'aurora' });
    await app.open('Transfers');
    await app.see('Skills that travel tides, winds');
    await aurora.server.stop();
    await app.see('The transfer goes on when the link is back');
    await app.audit('transfer-stalled');
  });

  step('a declined joiner is told', async ({ app, desktop, meridian }) => {
    const cygnus = await serve(desktop, 'Cygnus');
    await meridian.post('/v1/peers/join', { invite: (await cygnus.post('/v1/peers/invites')).invite, name: 'cygnus' });
    await app.open('Fleet');
    await app.row('cygnus');
    await app.see('Waiting for Cygnus to admit us');
    const joiner = await until('the join', async () => (await cygnus.get('/v1/peers')).peers[0]);
    await cygnus.call('DELETE', `/v1/peers/${joiner.did}`);
    await app.see('Cygnus declined to admit us');
    await app.audit('fleet-declined');
    await app.click('Remove from the list');
    await app.gone('cygnus', '[role=option]');
  });

  step('a version that only points a rule at another ship says which', async ({ app, desktop, meridian }) => {
    const rules = [{ match: { peer_pattern: '*@aurora' }, action: 'accept' }];
    await meridian.post('/v1/federation/policies', { name: 'Namesake', priority: 1, rules });
    await meridian.put('/v1/peers/aurora', { name: 'north' });
    const namesake = await serve(desktop, 'Australis');
    await namesake.pair(meridian, 'aurora', 'meridian');
    await app.open('Policies');
    await app.see('the rule follows it: *@north');
    await app.click('Edit');
    await app.fill({ Sender: '*@aurora' });
    await app.click('Save as version 2');
    const { did } = await namesake.get('/v1/ship');
    await app.see(new RegExp(`Version 2 .*wording is the same.*@aurora now means .*${did.slice(-4)}`), 'li');
    await app.audit('policy-other-ship');
  });
});
