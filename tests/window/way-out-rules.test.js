import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { Key } from 'selenium-webdriver';
import { serve } from './support/ship.js';
import { joinCrew, secondConsole, story, twoShips } from './support/story.js';
import { until } from './support/wait.js';

const ROW = '.virtual [role=option]';
const CLOUD_KEY = ['AKIA', 'Q7ZP', '3M5X', 'K2VD', 'R4TN'].join('');

/** Shares a belief that rests on one event, with the agent's own token. */
async function share(agent, conclusion, note = 'Seen in the logs') {
  const { event_id } = await agent('POST', '/v1/events', { type: 'tool_output', data: { note } });
  const { belief_id } = await agent('POST', '/v1/beliefs', { conclusion, confidence: 0.8, supported_by: [event_id] });
  const sent = await agent('POST', '/v1/federation/share', { recipient_id: 'billing@aurora', beliefs: [belief_id] });
  return { ...sent, event_id };
}

const addresses = async (ship) => (await ship.get('/v1/recipients')).recipients.map(({ address }) => address);
const sightOf = async (ship, name) =>
  (await ship.get('/v1/peers')).peers.find((peer) => peer.name === name)?.visible_agents;

story('rules, receipts and settings of the way out', {}, (step) => {
  let scout, policy;

  step('with no outgoing policy, the list says what happens', async (world) => {
    await twoShips(world);
    const { app, meridian, aurora } = world;
    scout = meridian.as((await meridian.post('/v1/agents', { name: 'scout' })).token);
    await meridian.post('/v1/federation/policies', { name: 'Night watch', rules: [{ action: 'review' }] });
    await aurora.fate(await aurora.share('billing', 'keeper@meridian', 'Invoices repeat'), 'pending');
    await until('billing to be known', async () => (await addresses(meridian)).includes('billing@aurora'));
    await meridian.fate((await share(scout, 'Tides turn at noon')).share_id, 'pending');

    await app.open('Policies');
    await app.see('Night watch', 'h2');
    await app.click('Outgoing');
    await app.see('No outgoing policies yet');
    await app.see('a clean share for a trusted peer goes, and any other is held');
    await app.audit('out-policies-empty');
  });

  step('an outgoing policy is written, replayed and saved, and refuses a share', async ({ app, meridian }) => {
    await app.click('New policy');
    await app.see('New outgoing policy', '[role=dialog]');
    await app.gone('anchored', '[role=dialog]');
    await app.choose('Action', 'Send');
    await app.fill({ Name: 'Partners', Recipient: 'billing@aurora', 'Sending agents': 'keeper', Scopes: 'refunds' });
    await app.fill({ 'Content types': 'belief', 'Least confidence': '0.5' });
    await app.click('Exceptions to the scan', 'IBAN', 'Card number');
    await app.see('with no person seeing it', '.notice.warn');
    await app.gone('own secret', 'label');
    await app.see('Reaches 1 agent on 1 ship today: billing@aurora');
    await app.audit('out-policy-form');

    await app.click('Add a rule');
    await app.choose('Action', 'Refuse');
    await app.fill({ 'Sending agents': 'scout@meridian', 'Reason for our agent': 'Ask keeper' });
    await app.click('Save policy');
    await app.see("Sending agents must list names of this ship's agents", '.fault');
    await app.fill({ 'Sending agents': 'sco*' });
    await app.click('Try on past shares');
    await app.see('1 verdict of 1 would change');
    await app.see('send 0, refuse 1 and hold 0');
    await app.see(/Tides turn at noon scout to billing@aurora.* Sent Refused/, 'li');
    await app.audit('out-policy-replay');
    await app.click('Done', 'Save policy');
    await app.see('2 · Refuse shares to anyone From sco* · Tells our agent “Ask keeper”', 'li');
    await app.see('Even with: Card number, IBAN', 'li');
    await app.count(ROW, 1);

    const refused = await meridian.fate((await share(scout, 'The wind is backing')).share_id, 'refused');
    assert.equal(refused.reason, 'Ask keeper');
    [policy] = (await meridian.get('/v1/federation/policies?direction=out')).policies;
    assert.deepEqual(policy.rules[0], {
      match: { peer_pattern: 'billing@aurora', agents: ['keeper'], content_types: ['belief'], scopes: ['refunds'] },
      action: 'accept',
      min_confidence: 0.5,
      allow: ['card_number', 'iban'],
    });
  });

  step('an edit loses nothing, and the versions show the difference', async ({ app, meridian }) => {
    await app.click('Edit');
    await app.fill({ Priority: '7' });
    await app.click('Save as version 2');
    await app.see('Priority 7', 'ins');
    const edited = await meridian.get(`/v1/federation/policies/${policy.policy_id}`);
    assert.deepEqual([edited.direction, edited.rules], ['out', policy.rules]);

    await app.click('Edit', 'IBAN', 'Save as version 3');
    await app.see(/Even with: Card number$/, 'ins');
    await app.see(/Even with: Card number, IBAN$/, 'del');
    await app.audit('out-policy');
  });

  step('it comes back from its file as an outgoing policy', async ({ app, desktop }) => {
    await app.click('Export');
    const file = await desktop.saveAs('partners.json');
    await app.click('Delete…');
    await app.see('1 · Send to billing@aurora', '[role=dialog]');
    await app.see('send 2, refuse 0', '[role=dialog]');
    await app.click('Delete');
    await app.see('No outgoing policies yet');
    await app.click('Incoming', 'Import');
    await app.upload('Policy file', file);
    await app.click('Import');
    await app.see('Partners', ROW);
    await app.see('Outgoing', '[role=radio][aria-checked=true]');
    await app.click('Delete…', 'Delete');
    await app.see('No outgoing policies yet');
  });

  step('an auditor finds who released a share, and what was withheld', async (world) => {
    const { meridian } = world;
    const night = meridian.as((await meridian.post('/v1/crew', { name: 'Night', role: 'reviewer' })).token);
    const { share_id, event_id, status } = await share(scout, 'Staging is in Frankfurt', `Logged in as ${CLOUD_KEY}`);
    assert.equal(status, 'held');
    await night('POST', `/v1/federation/outbox/${share_id}/release`, { withhold: [event_id], reason: 'Key left out' });
    await meridian.fate(share_id, 'pending');
    await meridian.fate(await meridian.share('keeper', 'billing@aurora', 'Refunds take a week'), 'pending');

    await secondConsole(world);
    const app = world.second;
    await joinCrew(app, meridian, 'Audit', 'auditor');
    await app.open('Receipts');
    await app.count(ROW, 6);
    await app.see('Script, acting for keeper, sent 2 items to billing@aurora');
    await app.row('By Night (reviewer)');
    await app.see('Released by Night (reviewer)', 'h2');
    await app.see('scout sent 1 item to billing@aurora, on the word of Night (reviewer).');
    await app.see(/What was withheld .*Logged in as/, 'section');
    await app.see(/Held for review .*Found: API key.* Released by .*1 withheld · “Key left out”/, '.steps');
    await app.see('Delivered, and waiting for review on aurora', '.steps');
    await app.audit('out-receipt');

    await app.row('Refused');
    await app.see('Refused by Partners, version 1', 'h2');
    await app.see('Nothing left the ship');
    await app.see(/2 · Refuse shares to anyone.* This rule applied/, 'li');
    await app.audit('out-receipt-refused');
  });

  step('the CSV and the evidence hold both directions, and a filter narrows them', async ({ second: app }) => {
    await app.click('Export', 'Save CSV');
    const [heading, ...rows] = readFileSync(await app.desktop.saveAs('receipts.csv'), 'utf8')
      .trim()
      .split('\r\n');
    const column = heading.split(',').indexOf('direction');
    assert.deepEqual(rows.map((row) => row.split(',')[column]).sort(), ['in', ...Array(5).fill('out')]);
    await app.click('Save Evidence');
    await app.desktop.saveAs('evidence.jsonl');
    await app.click('Verify it', 'Verify');
    await app.see('No receipt of the period was left out');
    await app.see('1 incoming receipt · 5 outgoing receipts');
    await app.audit('out-evidence');
    await app.click('Done');

    await app.choose('Direction', 'Incoming');
    await app.count(ROW, 1);
    await app.choose('Direction', 'Outgoing');
    await app.choose('Decision', 'Sent');
    await app.count(ROW, 3);
    await app.see('3 sent 0 held for review 0 refused or cancelled', '.histogram');
    await app.row('By Night (reviewer)');
    await app.click('See the items');
    await app.see('Staging is in Frankfurt', '.rows');
    await app.stop();
  });

  step('a bad pattern is named by its line, and a watched word holds a share', async ({ app, meridian }) => {
    await app.open('Settings');
    await app.click('Scan');
    await app.see('a net for accidents');
    await app.fill({ 'Watched words': 'Project Halyard', 'Watched patterns': 'CASE-[0-9]{6}' });
    await app.press(`${Key.RETURN}${Key.RETURN}(unclosed`);
    await app.holds({ 'Watched patterns': 'CASE-[0-9]{6}\n\n(unclosed' });
    await app.click('Save');
    await app.see('Line 3 is not a regular expression', '.fault');
    await app.audit('scan-bad-pattern');
    await app.fill({ 'Watched patterns': 'CASE-[0-9]{6}' });
    await app.click('Exceptions for calls', 'IBAN');

    await meridian.put('/v1/settings/scan', { words: ['Kraken'] });
    await app.click('Keep mine', 'Save');
    await app.see('Scan settings saved', '.toast');
    await app.audit('scan');
    const { words, patterns, calls_may_carry } = await meridian.get('/v1/settings/scan');
    assert.deepEqual([words, patterns, calls_may_carry], [['Kraken', 'Project Halyard'], ['CASE-[0-9]{6}'], ['iban']]);
    assert.equal((await share(scout, 'project halyard slips a week')).status, 'held');
  });

  step('a reset and a block count the held share', async ({ app }) => {
    await app.click('This ship', 'Reset…');
    await app.see(/Cancelled 1 held share Kept .*scan settings/, '[role=dialog]');
    await app.click('Cancel');
    await app.open('Fleet');
    await app.click('Block…');
    await app.see('Cancelled 1 held share', '[role=dialog]');
    await app.audit('block-held');
    await app.click('Cancel');
  });

  step('an agent is hidden from a peer, which cancels its held share', async ({ app, aurora }) => {
    await app.see('It can see All our agents, now and later Held for review 1 share', '.facts');
    await app.click('Edit…', 'Only chosen agents', 'scout');
    await app.audit('peer-sight');
    await app.click('Save');
    await app.see(/^It can see Only keeper\. It cannot fetch our ledger\.$/, '.facts');
    await app.audit('peer-from-us');
    await until('scout to be hidden', async () => !(await addresses(aurora)).includes('scout@meridian'));
    await assert.rejects(share(scout, 'Anyone there?'), /agent_hidden/);

    await app.click('Outgoing receipts');
    await app.see('Cancelled by the ship itself', 'h2');
    await app.see('Its sender was hidden from aurora', '.steps');
    await app.holds({ Direction: 'out' });
    await app.count(ROW, 7);
    await app.audit('out-receipts-of-peer');
  });

  step('the acts say what changed', async ({ app }) => {
    await app.click('Administrative acts');
    await app.see('Visible agents All keeper', 'tr');
    await app.row('Captain changed what the scan looks for');
    await app.see('Calls may carry — IBAN', 'tr');
    await app.audit('act-scan');
    await app.row('Script asked to share 1 item of keeper with billing@aurora');
    await app.see('Script asked to share', 'h2');
  });

  step('agents are chosen when admitting and when joining', async ({ app, desktop, meridian }) => {
    const [kestrel, petrel] = await Promise.all([serve(desktop, 'Kestrel'), serve(desktop, 'Petrel')]);
    await kestrel.post('/v1/peers/join', {
      invite: (await meridian.post('/v1/peers/invites')).invite,
      name: 'meridian',
    });
    await app.open('Fleet');
    await app.row('estrel');
    await app.see('shares to it are held for a person');
    await app.fill({ Name: 'kestrel' });
    await app.click('Only chosen agents', 'keeper');
    await app.audit('admit-sight');
    await app.click('The words match: admit');
    await app.see('It can see Only scout', '.facts');

    await app.click('Join');
    await app.fill({ Invite: (await petrel.post('/v1/peers/invites')).invite });
    await app.click('Only chosen agents', 'keeper', 'scout');
    await app.audit('join-sight');
    await app.click('Join');
    await app.see('Waiting for Petrel to admit us');
    assert.deepEqual(await sightOf(meridian, 'petrel'), []);
  });

  step('OIP says whom agents can reach', async ({ app }) => {
    await app.open('Access');
    await app.click('OIP');
    await app.see('Our agents can reach only these contacts and listed domains');
    await app.audit('oip-reach');
  });
});
