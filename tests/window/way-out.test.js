import assert from 'node:assert/strict';
import { Key } from 'selenium-webdriver';
import { serve } from './support/ship.js';
import { joinCrew, story } from './support/story.js';

const CLOUD_KEY = ['AK', 'IA', 'Q7RZ4MXT', '2WJB6HNP'].join('');
const DIALOG = '[role=dialog]';

for (const theme of ['light', 'dark']) {
  story(`what leaves a ship, in ${theme}`, {}, (step) => {
    let meridian, aurora, keeper, token;
    const audit = (app, name) => app.audit(`way-out-${theme}-${name}`);

    async function believe(conclusion, ...data) {
      const supported_by = [];
      for (const one of data) {
        supported_by.push((await keeper('POST', '/v1/events', { type: 'tool_output', data: one })).event_id);
      }
      return (await keeper('POST', '/v1/beliefs', { conclusion, confidence: 0.8, supported_by })).belief_id;
    }
    async function share(...beliefs) {
      return (await keeper('POST', '/v1/federation/share', { recipient_id: 'billing@aurora', beliefs })).share_id;
    }
    async function received(id) {
      await meridian.fate(id, 'pending');
      return aurora.get(`/v1/federation/inbox/${id}`);
    }
    const newest = async () => (await meridian.get('/v1/federation/outbox')).shares[0];

    step('a reviewer joins a ship whose agent has a peer', async ({ app, desktop }) => {
      [meridian, aurora] = await Promise.all([
        serve(desktop, 'Meridian'),
        serve(desktop, 'Aurora'),
        app.start({ dark: theme === 'dark' }),
      ]);
      if (theme === 'dark') await app.resize(960, 640);
      ({ token } = await meridian.post('/v1/agents', { name: 'keeper' }));
      keeper = meridian.as(token);
      await aurora.post('/v1/agents', { name: 'billing' });
      await meridian.pair(aurora, 'meridian', 'aurora');
      await meridian.knows('billing@aurora');
      await meridian.put('/v1/settings/network', { crew_reach: 'loopback' });
      await joinCrew(app, meridian, 'Night reviewer', 'reviewer');
    });

    step('they review, trim and release a held share, and the peer gets no secret', async ({ app }) => {
      const id = await share(
        await believe(
          'Staging is in Frankfurt',
          { command: 'env', env: [{ name: 'SHIP', value: token }] },
          { output: `🔑 deploy with ${CLOUD_KEY} today` },
          { region: 'eu-central-1' },
        ),
      );
      await app.see('1 outgoing share is held');
      await app.see(/Inbox 1/, '.nav-link');
      await app.click('Review');
      await app.see('Staging is in Frankfurt', '.body');
      assert.deepEqual(await app.texts('mark.found'), [token, CLOUD_KEY]);
      await app.see('own secrets, which never leave', 'footer');
      await app.see('Release', '[aria-disabled=true]');
      await audit(app, 'held');

      await app.click('Withhold it', 'Withhold 🔑 deploy');
      await app.count('.item.stays', 2);
      await app.see('2 items withheld', 'footer');
      await audit(app, 'trimmed');
      await app.click('Release…');
      const [leaving] = await app.texts(DIALOG);
      assert.ok(leaving.includes('eu-central-1') && !leaving.includes(CLOUD_KEY) && !leaving.includes(token));
      await audit(app, 'release');
      await app.click('Release with 2 withheld');
      await app.see('Kept back by those who approved it');

      const arrived = JSON.stringify(await received(id));
      assert.ok(arrived.includes('Staging is in Frankfurt') && arrived.includes('eu-central-1'));
      assert.ok(!arrived.includes(CLOUD_KEY) && !arrived.includes(token));
      await app.see('What left the ship');
      await audit(app, 'released');
    });

    step('they refuse another, and its agent reads why', async ({ app }) => {
      const file = await keeper('POST', '/v1/attachments?name=deploy.txt', `region = eu\nkey = ${CLOUD_KEY}\n`);
      const { event_id } = await keeper('POST', '/v1/events', { type: 'read', data: {}, attachments: [file] });
      const belief = { conclusion: `The deploy key is ${CLOUD_KEY}`, confidence: 0.8, supported_by: [event_id] };
      const id = await share((await keeper('POST', '/v1/beliefs', belief)).belief_id);
      await app.see('The deploy key', '[role=option]');
      await app.press('j');
      await app.see(CLOUD_KEY, '.body strong mark.found');
      await app.see('In deploy.txt, line 2');
      await app.see('deploy.txt', 'mark.found');
      await app.click('Refuse…');
      await app.fill({ Reason: 'Keys stay aboard' });
      await audit(app, 'refuse');
      await app.click('Refuse the share');
      await app.see('Refused on this ship');
      assert.equal((await keeper('GET', `/v1/federation/outbox/${id}`)).reason, 'Keys stay aboard');
      await assert.rejects(aurora.get(`/v1/federation/inbox/${id}`), { status: 404 });
    });

    step('a finding deep in a large share is in sight, and a cancelled share is not released', async ({ app }) => {
      let belief = await believe('The root', { output: `deep down lies ${CLOUD_KEY}` });
      for (const conclusion of ['Third', 'Second', 'All is well']) {
        const body = { conclusion, confidence: 0.8, supported_by: [belief] };
        belief = (await keeper('POST', '/v1/beliefs', body)).belief_id;
      }
      const wide = [];
      for (let part = 0; part < 7; part++) {
        wide.push(await believe(`Part ${part}`, ...Array.from({ length: 30 }, (_, reading) => ({ part, reading }))));
      }
      const id = await share(belief, ...wide);
      await app.row('All is well');
      await app.see('Only 200 of its 222 items are loaded');
      await app.click('Show the item');
      await app.see('deep down lies', '.item:focus');
      await audit(app, 'large');
      await app.click('Release…');
      await keeper('POST', `/v1/federation/outbox/${id}/cancel`, {});
      await app.see('Now: Cancelled on this ship', DIALOG);
      await app.see('Release', `${DIALOG} [aria-disabled=true]`);
      await app.press(Key.ESCAPE);
      await app.see('no longer waits for you');
    });

    step('an item of a third ship is named, unless that ship let it be passed on', async ({ app, desktop }) => {
      const kestrel = await serve(desktop, 'Kestrel');
      await kestrel.post('/v1/agents', { name: 'lookout' });
      await meridian.pair(kestrel, 'meridian', 'kestrel');
      await kestrel.knows('keeper@meridian');
      await app.open('Inbox');
      const supported_by = [];
      for (const [conclusion, onward] of Object.entries({ Confidential: false, Public: true })) {
        const { belief_id } = await kestrel.post('/v1/beliefs', { agent: 'lookout', conclusion, confidence: 0.9 });
        const body = { recipient_id: 'keeper@meridian', beliefs: [belief_id], onward };
        const { share_id } = await kestrel.post('/v1/federation/share', body);
        await app.row(conclusion);
        await app.see(conclusion, '.body');
        await (onward ? app.see('may be passed on') : app.gone('may be passed on'));
        await meridian.post(`/v1/federation/inbox/${share_id}/accept`);
        supported_by.push((await meridian.get(`/v1/federation/inbox/${share_id}`)).items[0].local_id);
      }
      await share((await keeper('POST', '/v1/beliefs', { conclusion: 'Both', confidence: 1, supported_by })).belief_id);
      await app.click('Show 1 outgoing share');
      await app.see(/^Confidential.*An item from kestrel/, '.item');
      await app.count('.item .badge', 1);
      await audit(app, 'third-ship');
      await app.press('r');
      await app.click('Refuse the share');
      await app.see('Refused on this ship');
    });

    let fourEyes;
    step('where a rule asks for two people, theirs is the first approval', async ({ app }) => {
      const rules = [{ match: { agents: ['keeper'] }, action: 'review', approvals: 2 }];
      fourEyes = await meridian.post('/v1/federation/policies', { name: 'Four eyes', direction: 'out', rules });
      await share(await believe('Prices rise in May'));
      await app.row('Prices rise');
      await app.see('Sending agent', '.conditions');
      await app.click('Release…', 'Approve');
      await app.see('Approved so far by Night reviewer');
      await app.see('You have approved this share', 'footer');
      await app.see('Release', '[aria-disabled=true]');
      await audit(app, 'first-approval');
    });

    step('a captain finds it in the outbox, and gives the second', async ({ app }) => {
      await app.switchTo('Add a ship');
      await joinCrew(app, meridian, 'Relief captain', 'captain');
      await app.open('Knowledge');
      await app.click('Outbox');
      await app.choose('Status', 'Held');
      await app.count('[role=option]', 1);
      await app.click('Review it', 'Release…', 'Release');
      await received((await newest()).share_id);
      assert.deepEqual((await newest()).approved_by, ['Night reviewer', 'Relief captain']);
      await meridian.call('DELETE', `/v1/federation/policies/${fourEyes.policy_id}`);
    });

    step('a captain shares with findings in one step, but never an own secret', async ({ app }) => {
      await believe(`Rotate ${CLOUD_KEY} on Friday`, { output: `logged in with ${token}` });
      await app.open('Knowledge');
      await app.row('Rotate');
      await app.click('Share…');
      await app.choose('Recipient', 'billing@aurora');
      await app.count(`${DIALOG} mark.found`, 2);
      await app.see('Send', `${DIALOG} [aria-disabled=true]`);
      await app.click('Withhold it', 'pass these items on');
      await app.see('its receipt names you', DIALOG);
      await audit(app, 'share');
      await app.click('Release and send');
      await app.see('sent in its name by Relief captain');
      const arrived = await received((await newest()).share_id);
      assert.ok(arrived.onward && arrived.items.some(({ conclusion }) => conclusion?.includes(CLOUD_KEY)));
      assert.ok(!JSON.stringify(arrived).includes(token));
      await app.see('may be passed on');
      await audit(app, 'outbox');
    });

    step('a captain cancels a share that is queued for a paused peer', async ({ app }) => {
      const { did } = await aurora.get('/v1/ship');
      await meridian.post(`/v1/peers/${did}/pause`);
      const id = await share(await believe('Sent too soon'));
      await app.row('Sent too soon');
      await app.see('Not delivered yet');
      await app.click('Cancel the share…');
      await app.fill({ Reason: 'Not yet' });
      await app.click('Cancel the share');
      await app.see('Cancelled on this ship');
      await audit(app, 'cancelled');
      await meridian.post(`/v1/peers/${did}/resume`);
      await received(await share(await believe('Sent in good time')));
      await assert.rejects(aurora.get(`/v1/federation/inbox/${id}`), { status: 404 });
    });

    step('a transfer shows the findings in the memory that would travel', async ({ app }) => {
      await meridian.post('/v1/agents', { name: 'scout' });
      for (const [scope, secret] of Object.entries({ deploys: CLOUD_KEY, logins: token })) {
        await meridian.post('/v1/beliefs', { agent: 'scout', conclusion: `Use ${secret}`, confidence: 0.9, scope });
      }
      await aurora.put('/v1/standing-orders', { memory_policy: 'full' });
      await meridian.post('/v1/transfers', { agent: 'scout', peer: 'aurora' });
      await app.open('Transfers');
      await app.see(/deploys 1 item with findings 1 travels.*logins .* 1 stays .* None travels/, '.section');
      await app.click('Scan again');
      await audit(app, 'transfer');
      await app.click('Approve…');
      await app.see('1 travels', DIALOG);
      await audit(app, 'transfer-approval');
      await app.click('deploys');
      await app.gone('1 travels', DIALOG);
      await app.click('Approve');
      await app.see('Waiting for their captain');
    });
  });
}
