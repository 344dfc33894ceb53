import assert from 'node:assert/strict';
import { mkdirSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { client, serve } from './support/ship.js';
import { confirmKit, story } from './support/story.js';
import { until } from './support/wait.js';

const BELIEF = 'Invoices to EU customers need a VAT id';

story('from an empty console to a receipt', {}, (step) => {
  let aurora, shareId, token;

  step('a ship is commissioned by clicking and typing', async ({ app, desktop }) => {
    await app.start();
    await app.click('Commission a ship');
    await app.fill({ 'Ship name': 'Meridian' });
    await app.click('Continue');
    await app.see('The ship opens when you are logged in');
    await app.click('Continue', 'This computer only', 'Continue', 'Save to a file');
    const kit = await desktop.saveAs('kit.txt');
    const words = await confirmKit(app);
    assert.match(readFileSync(kit, 'utf8'), new RegExp(words.join('[^a-z]+')));
    assert.equal(statSync(kit).mode & 0o777, 0o600);

    await app.click('Commission');
    await app.see('Meridian is commissioned');
    await app.see('did:probos:', '.certificate');
    await app.audit('commissioning-certificate');
    await app.click('Continue');
    await app.fill({ 'Agent name': 'keeper' });
    await app.click('Add agent');
    token = await app.see(/./, '[aria-label=Token]');
    await app.audit('commissioning-agent');
    await app.click('Continue');
  });

  step('commissioning ends with a backup and a schedule', async ({ app, desktop }) => {
    await app.click('Back up now…');
    await desktop.cancelFileDialog('Save as');
    await app.audit('commissioning-backup');
    await app.see('No backup yet');
    await app.click('Back up now…');
    await desktop.saveAs('first.age');
    await app.see('The first backup is saved');
    const folder = desktop.path('backups');
    mkdirSync(folder);
    await app.fill({ 'Folder for regular backups': folder });
    await app.click('Schedule and open the console');
    await until('the scheduled backup', () => readdirSync(folder).some((name) => name.endsWith('.qdbackup')));
    await app.see('Backup Made just now');
    await app.see('Pair with another ship');
    await app.audit('overview-new');
  });

  step('it pairs with a ship in another process, on matching words', async ({ app, desktop }) => {
    aurora = await serve(desktop, 'Aurora');
    await aurora.post('/v1/agents', { name: 'billing' });
    await app.open('Fleet');
    await app.click('Invite');
    await app.see('Open to the network');
    await app.click('Make invite');
    const invite = await app.see(/./, '[aria-label=Invite]');
    await app.audit('fleet-invite-made');
    const { check_words } = await aurora.post('/v1/peers/join', { invite, name: 'meridian' });
    await app.see(check_words, '.check-words');
    await app.audit('fleet-admission');
    await app.fill({ Name: 'aurora' });
    await app.click('Trusted', 'The words match');
    await app.see('billing@aurora');
  });

  step('a policy is written in the form', async ({ app }) => {
    await app.open('Policies');
    await app.click('New policy');
    await app.fill({ Name: 'Billing', Sender: 'billing@aurora', 'Least confidence': '0.8' });
    await app.choose('Action', 'Accept');
    await app.click('Save policy');
    await app.see('Confidence of 0.8 or more');
  });

  step('a share arrives live, and its trace says why it waits', async ({ app }) => {
    await app.open('Inbox');
    await app.see('Nothing waits for review');
    shareId = await aurora.share('billing', 'keeper@meridian', BELIEF, 0.72);
    await app.see('1 belief from billing on aurora', 'h2');
    await app.see('invoice: 4417', '.support');
    await app.count('.checks .good', 4);
    await app.see(/0\.72.*0\.8/, '.conditions tr:has(.unmet)');
    await app.see('Passed over');
  });

  step('it is accepted, and the sender learns why', async ({ app }) => {
    await app.fill({ Reason: 'Matches the tax guidance' });
    await app.click('Accept A');
    await app.see('Nothing waits for review');
    assert.equal((await aurora.fate(shareId, 'accepted')).reason, 'Matches the tax guidance');
  });

  async function findEverything({ app }) {
    await app.open('Receipts');
    await app.count('[role=option]', 2);
    await app.row('Accepted');
    await app.see('Accepted by Captain', 'h2');
    await app.see('Matches the tax guidance', '.steps');
    await app.open('Knowledge');
    await app.row(BELIEF);
    await app.see('Sent by billing on aurora', '.steps');
    await app.click('Open the share');
    await app.see('What the policies said');
  }

  step("the receipt and the belief's origin are found", findEverything);

  step('all of it is there after a restart, with the keys from the keychain', async (world) => {
    await world.app.restart();
    await findEverything(world);
    await aurora.fate(await aurora.share('billing', 'keeper@meridian', 'Reverse charge applies', 0.94), 'accepted');
  });

  step('a belief is recorded, previewed and shared, and its fate comes back', async ({ app }) => {
    await app.open('Knowledge');
    await app.click('Record');
    await app.fill({ Conclusion: 'Invoice 4417 must be issued again' });
    await app.click(BELIEF, 'Record');
    await app.see('Recorded on this ship by keeper');
    await app.click('Share…');
    await app.choose('Recipient', 'billing@aurora');
    await app.see(BELIEF, '[role=dialog] .support');
    await app.audit('knowledge-share');
    await app.click('Send');
    await app.see('Delivered, and waiting for review');
    const [share] = (await aurora.get('/v1/federation/inbox')).shares;
    await aurora.post(`/v1/federation/inbox/${share.share_id}/reject`, { reason: 'Already done' });
    await app.see('Already done', '.steps');
  });

  step("the agent's token works until it is revoked", async ({ app }) => {
    await app.open('Agents');
    const [url] = /http:\/\/[\d.:]+/.exec(await app.see('curl', 'pre'));
    const agent = client(url, token);
    assert.equal((await agent('GET', '/v1/beliefs?q=VAT')).beliefs[0].conclusion, BELIEF);
    await app.click('Revoke');
    await app.see('locked out at once');
    await app.click('Revoke');
    await app.see('No program can act as this agent');
    await assert.rejects(agent('GET', '/v1/beliefs'), { status: 401 });
  });

  step('a share for a stopped peer waits in the outbox', async ({ app }) => {
    await aurora.server.stop();
    await app.open('Knowledge');
    await app.click('Share…');
    await app.choose('Recipient', 'billing@aurora');
    await app.click('Send');
    await app.see('Not delivered yet');
    await app.open('Fleet');
    await app.see('1 queued');
  });
});
