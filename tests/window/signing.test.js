import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { joinCrew, secondConsole, story, twoShips } from './support/story.js';

story(
  'a reviewer signs with her own key, peers witness the log, and an auditor checks both by clicking',
  {},
  (step) => {
    let ana;

    async function verify({ app, desktop, meridian }, name) {
      await app.open('Receipts');
      await app.click('Export', 'Save Evidence');
      await desktop.saveAs(name);
      await app.click('Verify it');
      await app.fill({
        'People’s keys': desktop.path('signers'),
        'Witnesses’ keys': desktop.path('witnesses'),
        'Expected ship': (await meridian.get('/v1/ship')).did,
      });
      await app.click('Verify');
    }

    step('her console makes a key in her keychain as she comes aboard', async (world) => {
      await Promise.all([twoShips(world), secondConsole(world)]);
      ana = world.second;
      await world.meridian.put('/v1/settings/network', { crew_reach: 'loopback' });
      await joinCrew(ana, world.meridian, 'Ana Lima', 'reviewer');
      await ana.open('Access');
      await ana.click('Crew');
      await ana.see('Signs on this computer');
      await ana.see(/Ana Lima.*Signs with own key/, 'li');
      writeFileSync(world.desktop.path('signers'), await ana.see('ssh-ed25519', 'pre'));
      await ana.audit('own-key');
      // The auditor keeps the first key, which signs the second.
      const first = await ana.see('SHA256:', 'li .mono');
      await ana.click('Replace…', 'Replace');
      await ana.gone(first);
    });

    step('her decision is signed, and the receipt says so', async ({ app, aurora }) => {
      const share = await aurora.share('billing', 'keeper@meridian', 'Contract 2291 renews in March');
      await ana.open('Inbox');
      await ana.see('Contract 2291', '.body');
      await ana.click('Accept A');
      await aurora.fate(share, 'accepted');
      await app.open('Receipts');
      await app.click('By Ana Lima');
      await app.see('Signed by Ana Lima’s own key');
      await app.see('Their console had loaded and checked 2 items');
      await app.audit('signed-receipt');
    });

    step('the captain sees how far the log is witnessed, and shows the witness', async ({ app, aurora, desktop }) => {
      await app.open('Fleet');
      await app.click('Witnesses', 'Show…', 'Show');
      await app.see(/aurora.*Cosigned.*Shown in evidence/, 'li');
      await app.audit('witnesses');
      await app.open('Overview');
      await app.see('by aurora');
      const { own_key } = await aurora.get('/v1/witnesses');
      writeFileSync(desktop.path('witnesses'), `witness aurora ${own_key}\nquorum aurora\n`);
    });

    step('the evidence says what is proved, and what is only the ship’s word', async (world) => {
      await verify(world, 'honest.jsonl');
      await world.app.see('The evidence of Meridian verifies');
      await world.app.see("Ana Lima's own key signed 1 decision");
      await world.app.see('Enough of your witnesses cosigned');
      await world.app.see('Who did each act');
      await world.app.audit('evidence-proved');
      await world.app.click('Done');
    });

    step('after a reset of her keys, her console says what to do, and all can see the change', async ({ app }) => {
      await app.open('Access');
      await app.click('Crew', 'Reset keys…', 'Reset keys');
      await app.see(/Ana Lima.*Keys reset/, 'li');
      await ana.open('Overview');
      await ana.see('This computer cannot decide shares for you');
      await ana.audit('overview-no-key');
      await ana.click('Set up my key');
      await ana.see('A captain has reset your keys');
      await ana.audit('own-key-reset');
    });

    step('a captain who then decides in her name is named', async (world) => {
      const { app, aurora, desktop, meridian } = world;
      const { token } = await meridian.post('/v1/crew/Ana%20Lima/token');
      const share = await aurora.share('billing', 'keeper@meridian', 'Wire the deposit');
      await aurora.fate(share, 'pending');
      await assert.rejects(meridian.as(token)('POST', `/v1/federation/inbox/${share}/accept`, {}), /signature_needed/);
      await meridian.qdctl('--token', token, 'crew', 'key', 'make');
      await meridian.qdctl('--token', token, 'federation', 'receive', '--accept', '--share-id', share);
      await app.see(/Ana Lima.*New key, after a reset/, 'li');
      await app.audit('crew-keys');

      await verify(world, 'forged.jsonl');
      await app.see('This file does not verify');
      await app.see(/signed in the name of Ana Lima.*not a key that you brought/);
      await app.audit('evidence-forged');
      await app.fill({ 'A second': desktop.path('honest.jsonl') });
      await app.click('Verify');
      await app.see('The two files agree on the first');
      await app.click('Done');
    });

    step('a captain with a key releases their own share in a second, signed step', async ({ app, meridian }) => {
      await meridian.post('/v1/federation/policies', { direction: 'out', rules: [{ action: 'review' }] });
      await meridian.post('/v1/beliefs', { agent: 'keeper', conclusion: 'Refunds take a week', confidence: 0.9 });
      await app.open('Access');
      await app.click('Crew', 'Make my key…', 'Make my key');
      await app.see('Signs on this computer');
      await app.open('Knowledge');
      await app.row('Refunds take a week');
      await app.click('Share…');
      await app.choose('Recipient', 'billing@aurora');
      await app.see('release it with your own key');
      await app.audit('hold-for-release');
      await app.click('Hold for release');
      await app.gone('Hold for release');
      await app.open('Inbox');
      await app.click('Outgoing', 'Release…', 'Release');
      await app.see('Nothing is held');
      await app.open('Receipts');
      await app.row('By Captain');
      await app.see('Signed by Captain’s own key');
    });
  },
);
