import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { Key } from 'selenium-webdriver';
import { withDatabase } from './support/database.js';
import { QDCTL } from './support/processes.js';
import { attach } from './support/ship.js';
import { story, twoShips } from './support/story.js';

const ROW = '.virtual [role=option]';

// A ship's clock cannot be set from outside, so its receipts are moved into the past, oldest first.
const BACKDATE = `
for (idx,), time in zip(db.execute('SELECT idx FROM receipts ORDER BY idx').fetchall(), sys.argv[1:], strict=True):
    db.execute('UPDATE receipts SET time = ? WHERE idx = ?', (time, idx))
    db.execute("UPDATE log SET content = json_set(content, '$.timestamp', ?) WHERE idx = ?", (time, idx))
kind = 'peer, sender, decision, policy_id, person, workspace, scope, direction'
db.execute('DELETE FROM receipt_days')
db.execute(f"""INSERT INTO receipt_days SELECT day, {kind}, sum(total), json_group_object(quarter || '', total) FROM (
    SELECT substr(time, 1, 10) AS day, {kind}, strftime('%s', substr(time, 1, 19)) % 86400 / 900 AS quarter, count(*) AS total
    FROM receipts GROUP BY day, {kind}, quarter) GROUP BY day, {kind}""")`;

async function backdate({ desktop, meridian }, localTimes) {
  const times = localTimes.map((time) => new Date(time).toISOString());
  await withDatabase(desktop, meridian.home, BACKDATE, ...times);
  // Any change makes the console read again.
  await meridian.post('/v1/events', { agent: 'keeper', type: 'tick', data: {} });
}

function daysAgo(days) {
  const day = new Date();
  day.setDate(day.getDate() - days);
  return day.toLocaleDateString('sv');
}

const named = (day) => new Date(`${day}T12:00`).toLocaleDateString('en-GB', { dateStyle: 'medium' });
const bar = (days, rejected) =>
  `.bar[title="${days}: 0 accepted or sent, 0 held for review, ${rejected} rejected or stopped"]`;
const valueOf = (app, css) => app.driver.findElement({ css }).getProperty('value');

for (const { zone, shown, offset } of [
  { zone: 'America/Los_Angeles', shown: /America\/Los_Angeles/, offset: /-0[78]:00/ },
  { zone: 'Asia/Kolkata', shown: /Asia\/(Kolkata|Calcutta)/, offset: /\+05:30/ },
]) {
  const city = zone.split('/')[1];
  story(`days are the viewer's own in ${zone}`, {}, (step) => {
    let before, day, after;

    step('a day’s bar counts from its first instant to its last', async (world) => {
      const { app, desktop } = world;
      process.env.TZ = zone;
      [before, day, after] = [4, 3, 2].map(daysAgo);
      const args = ['--home', desktop.path('Meridian')];
      await desktop.run(QDCTL, [...args, 'commission', '--name', 'Meridian', '--kit', desktop.path('kit')]);
      await app.start({ args, env: { TZ: zone } });
      const meridian = (world.meridian = await attach(desktop, desktop.path('Meridian')));
      for (const name of ['keeper', 'scout']) await meridian.post('/v1/agents', { name });
      await meridian.post('/v1/federation/policies', { name: 'Gate', rules: [{ action: 'reject' }] });
      for (let shares = 0; shares < 5; shares++) await meridian.share('scout', 'keeper@Meridian', 'News');
      const end = 'T23:59:59.999';
      await backdate(world, [before + end, `${day}T00:00`, `${day}T12:00`, day + end, `${after}T00:00`]);

      await app.count(`.bar[title="${named(day)}: 0 accepted, 0 held for review, 3 rejected"]`, 1);
      await app.see(shown, '.histogram');
      await app.audit(`overview-${city}`);
    });

    step('choosing the bar lists exactly those receipts, under that day', async ({ app }) => {
      await app.open('Receipts');
      await app.count(ROW, 5);
      await app.drag(bar(named(day), 3), bar(named(day), 3));
      await app.count(ROW, 3);
      assert.deepEqual(
        (await app.texts(ROW)).map((row) => row.slice(-5)),
        ['23:59', '12:00', '00:00'],
      );
      assert.deepEqual((await app.see(named(day), '.virtual')).match(/\d+ \w+ \d{4}/g), [named(day)]);
      assert.equal(await valueOf(app, '.period input'), day);
      await app.audit(`receipts-${city}`);
    });

    step('the CSV holds the same receipts, with their offset and zone', async ({ app, desktop }) => {
      await app.click('Export', 'Save CSV');
      const file = await desktop.saveAs('receipts.csv');
      const [heading, ...rows] = readFileSync(file, 'utf8').trim().split('\r\n');
      assert.equal(rows.length, 3);
      for (const row of rows) {
        const cell = (name) => row.split(',')[heading.split(',').indexOf(name)];
        assert.match(cell('timestamp'), new RegExp(`^${day}T.*${offset.source}$`));
        assert.match(cell('zone'), shown);
        assert.equal(cell('rule_number'), '1');
      }
      await app.click('Done');
    });

    step('typed dates include both ends, and a wrong one is named', async ({ app }) => {
      await app.fill({ To: after });
      await app.count(ROW, 4);
      await app.click('Clear the filters');
      await app.fill({ To: before });
      await app.count(ROW, 1);
      await app.fill({ From: after });
      await app.see('From is after To', '.period');
      await app.fill({ From: '2026-02-30' });
      await app.see('From needs a date such as', '.period');
      await app.choose('Period', 'Today');
      await app.see('No receipt matches');
      assert.equal(await valueOf(app, '.period input'), daysAgo(0));
      await app.click('Clear the filters');
      await app.count(ROW, 5);
    });

    step('a bar of several days says so, and lists all that it counted', async (world) => {
      const { app } = world;
      const days = [200, 6, 5, 3, 2].map(daysAgo);
      await backdate(
        world,
        days.map((day, place) => `${day}T${place % 2 ? '23:59:59.999' : '00:00'}`),
      );
      await app.see('Each bar is 3 days', '.histogram');
      const wide = bar(`${named(days[2])} to ${named(days[3])}`, 2);
      await app.drag(wide, wide);
      await app.count(ROW, 2);
      await app.resize(960, 640);
      await app.audit(`receipts-wide-bars-${city}`);
    });
  });
}

story('lists and searches leave nothing out', {}, (step) => {
  step('a peer’s agents are found behind more than a page of others', async (world) => {
    await twoShips(world);
    const { app, meridian } = world;
    // Recipients are listed by ship, so this name puts the peer's after all of ours.
    await meridian.qdctl('peers', 'update', 'Aurora', '--name', 'zenith');
    for (let number = 0; number < 1001; number++) await meridian.post('/v1/agents', { name: `swab_${number}` });
    await meridian.post('/v1/beliefs', { agent: 'keeper', conclusion: 'Tides turn', confidence: 0.9 });
    await app.open('Fleet');
    await app.see('billing@zenith', '.rows');
    await app.open('Knowledge');
    await app.click('Share…');
    await app.choose('Recipient', 'billing@zenith');
    await app.see('All that will leave');
    await app.click('Cancel');
  });

  step('Ctrl-K finds a policy, and the last agent', async ({ app, meridian }) => {
    const rules = [{ match: { peer_pattern: 'billing@*' }, action: 'review' }];
    await meridian.post('/v1/federation/policies', { policy_id: 'pol_watch', name: 'Night watch', rules });
    await app.press('k', Key.CONTROL);
    await app.fill({ Search: 'swab_1000' });
    await app.see('swab_1000', '[cmdk-item]');
    await app.fill({ Search: 'night wat' });
    await app.see('Night watch', '[cmdk-item]');
    await app.screenshot('palette');
    await app.click('Night watch');
    await app.see('Night watch', 'h2');
  });

  step('a removed reviewer and a deleted policy can still be filtered by', async ({ app, meridian, aurora }) => {
    const { token } = await meridian.post('/v1/crew', { name: 'Night', role: 'reviewer' });
    const share = await aurora.share('billing', 'keeper@meridian', 'Invoices repeat');
    await aurora.fate(share, 'pending');
    await meridian.qdctl('--token', token, 'federation', 'receive', '--share-id', share, '--reject');
    await meridian.call('DELETE', '/v1/crew/Night');
    await meridian.call('DELETE', '/v1/federation/policies/pol_watch');
    await aurora.fate(await aurora.share('billing', 'keeper@meridian', 'Another'), 'pending');

    await app.open('Receipts');
    await app.count(ROW, 3);
    await app.choose('Policy', 'Night watch (deleted)');
    await app.count(ROW, 2);
    await app.choose('Person', 'Night (removed)');
    await app.count(ROW, 1);
    await app.see('Rejected by Night', 'h2');
  });

  step('opening another receipt of the story keeps the filters', async ({ app }) => {
    await app.count('.steps > li', 3);
    await app.driver.findElement({ css: '.steps > li:nth-child(2) [aria-label^=Open]' }).click();
    await app.see('Held for review by Night watch', 'h2');
    await app.settled();
    assert.equal((await app.texts(ROW)).length, 1);
    await app.audit('receipt-outside-filter');
  });

  step('evidence ends at its export, and a finding goes when its input changes', async ({ app, desktop, aurora }) => {
    await app.click('Clear the filters');
    await app.choose('Period', 'Last 7 days');
    await app.click('Export', 'Save Evidence');
    const file = await desktop.saveAs('evidence.jsonl');
    await app.click('Verify it', 'Verify');
    await app.see('No receipt of the period was left out');
    await app.see(/Period .* to (.+) Exported \1 \(UTC\)/, '.facts');
    await app.audit('evidence-period');

    await app.fill({ 'Evidence file': `${file}.other` });
    await app.gone('verifies');
    await app.fill({ 'Evidence file': file, 'Expected ship': (await aurora.get('/v1/ship')).did });
    await app.click('Verify');
    await app.see("another ship's", '[role=alert]');
    await app.click('Done');
  });

  step('acts are searched, and a rule reads as a sentence', async ({ app }) => {
    await app.click('Administrative acts');
    await app.fill({ 'Search who did what': 'deleted watch' });
    await app.count(ROW, 1);
    await app.see('Script deleted the policy Night watch', 'h2');
    await app.see('Rule 1 Review from billing@*', 'tr');
    await app.audit('acts');
    await app.fill({ 'Search who did what': 'kraken' });
    await app.see('No act matches');
  });

  step('the ledger’s search finds its own labels', async ({ app }) => {
    await app.open('Ledger');
    await app.fill({ 'Search names, kinds and hashes': 'swab_1000 was born' });
    await app.count(ROW, 1);
    await app.row('swab_1000 was born');
    await app.see('swab_1000 was born', 'h2');
    await app.audit('ledger-search');
  });
});
