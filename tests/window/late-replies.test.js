import assert from 'node:assert/strict';
import { holdCalls, holdReply } from './support/page.js';
import { story, twoShips } from './support/story.js';
import { until } from './support/wait.js';

story('a reply that comes late misleads nobody', {}, (step) => {
  step('two ships are paired', twoShips);

  step('a form is not sent before its choices have come', async ({ app, meridian }) => {
    await meridian.put('/v1/a2a', { enabled: true, objects: ['NOW'] });
    await app.driver.executeScript(holdCalls, '/v1/objects', 0);
    await app.open('Access');
    await app.click('A2A', 'Change…');
    await app.count('[role=dialog] [type=submit][aria-disabled=true]', 1);
    await app.screenshot('choices-late');
    await app.driver.executeScript('releaseCalls()');
    await app.click('UPPER', 'Publish');
    await app.count('[role=dialog]', 0);
    assert.deepEqual((await meridian.get('/v1/a2a')).objects, ['NOW', 'UPPER']);
  });

  step('agents are not chosen for a peer before it is known who is aboard', async ({ app }) => {
    await app.open('Fleet');
    await app.driver.executeScript(holdCalls, '/v1/agents', 0);
    await app.click('Edit…');
    await app.see('Only chosen agents', '[aria-busy=true]');
    await app.driver.executeScript('releaseCalls()');
    await app.click('Only chosen agents');
    await app.audit('peer-sight-late');
    await app.click('Save');
    await app.see('It can see Only keeper', '.facts');
  });

  step('a list that was asked for on an earlier visit does not pass for a fresh one', async ({ app, meridian }) => {
    const believed = (conclusion) => meridian.post('/v1/beliefs', { agent: 'keeper', conclusion, confidence: 0.9 });
    await believed('Tides turn at six');
    await app.open('Knowledge');
    await app.see('Tides turn', '[role=option][aria-selected=true]');
    await app.driver.executeScript(holdReply, '/v1/beliefs');
    await believed('Winds back west');
    await until('a reply to be held', () => app.driver.executeScript('return Boolean(held.release)'));
    await app.open('Keys');
    await believed('Fog lifts by noon');
    await app.open('Knowledge');
    await app.driver.executeScript('held.release()');
    assert.match(await app.see(/./, '[role=option][aria-selected=true]'), /Fog lifts/);
  });

  step('a policy’s editor does not open on what an earlier visit read', async ({ app, meridian }) => {
    const rules = [{ match: { peer_pattern: '*@aurora' }, action: 'reject' }];
    await meridian.post('/v1/federation/policies', { policy_id: 'pol_late', name: 'Closed', rules });
    await app.open('Policies');
    await app.click('Edit');
    await app.holds({ Sender: '*@aurora' });
    await app.click('Cancel');
    await app.open('Keys');
    const { did } = (await meridian.get('/v1/peers')).peers[0];
    await meridian.put(`/v1/peers/${did}`, { name: 'north' });
    await app.driver.executeScript(holdCalls, '/pol_late', 0);
    await app.open('Policies');
    await app.click('Edit');
    await app.holds({ Sender: '*@north' });
    await app.fill({ Priority: '6' });
    await app.driver.executeScript('releaseCalls()');
    await app.audit('policy-late');
    await app.click('Save as version');
    await app.see('Reject from *@north', '.rows');
  });
});
