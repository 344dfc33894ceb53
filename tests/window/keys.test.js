import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { Key } from 'selenium-webdriver';
import { editDatabase } from './support/database.js';
import { setValue } from './support/page.js';
import { confirmKit, story, twoShips } from './support/story.js';

story('keys, the ledger and a restore', {}, (step) => {
  let newKit, backup;
  const shareArrives = async (aurora, text) =>
    aurora.fate(await aurora.share('billing', 'keeper@meridian', text), 'pending');

  step('two ships are paired', twoShips);

  step('the key is rotated, and the peer follows', async ({ app, aurora }) => {
    await app.open('Keys');
    await app.click('Rotate…', 'Rotate');
    await app.see(/Key 2.*In use/, '.steps li');
    await app.see('Has seen key 2');
    await shareArrives(aurora, 'Sent to the second key');
  });

  step('testing the kit points out a wrong word, and changes nothing', async ({ app, kit }) => {
    await app.click('Test my kit');
    await app.fill({ 'Recovery kit': `${'abandon '.repeat(23)}anchovy` });
    await app.click('Test');
    await app.see('24', '[role=alert]');
    await app.upload('Kit file', kit);
    await app.count('[role=alert]', 0);
    await app.click('Test');
    await app.see('This kit recovers the ship');
    await app.click('Done');
    await app.count('.steps li', 2);
  });

  step('Esc asks before it drops the kit, on every page of a recovery', async ({ app, kit }) => {
    await app.click('Recover…');
    await app.upload('Kit file', kit);
    await app.click('Replace the kit too');
    for (const [buttons, page] of [
      [['Continue'], 'Keep the new kit'],
      [['Continue'], 'Type three words'],
      [['Back', 'Back'], 'What happened'],
    ]) {
      await app.click(...buttons);
      await app.see(page, '[role=dialog]');
      await app.press(Key.ESCAPE);
      await app.click('Keep editing');
      await app.count('[role=dialog]', 1);
      await app.see(page, '[role=dialog]');
    }
    await app.press(Key.ESCAPE);
    await app.click('Discard');
    await app.count('[role=dialog]', 0);
  });

  step('a key cannot have been safe until a time that is still to come', async ({ app, kit }) => {
    await app.click('Recover…');
    await app.upload('Kit file', kit);
    await app.click('Someone else may have the key');
    await app.driver.executeScript(setValue, '[type=datetime-local]', '2999-01-01T12:00');
    await app.see('still to come', '.fault');
    await app.see('Recover', '[role=dialog] [aria-disabled=true]');
    await app.click('Cancel');
  });

  step('recovery from a theft voids tokens and replaces the kit', async (world) => {
    const { app, desktop, aurora, meridian, kit } = world;
    await app.click('Recover…');
    await app.upload('Kit file', kit);
    await app.click('Someone else may have the key', 'Replace the kit too');
    await app.audit('keys-recover');
    await app.click('Continue');
    newKit = (await confirmKit(app)).join(' ');
    await app.click('Recover');
    await app.see('Meridian is recovered');
    await app.count('[aria-label=Token]', 0);
    await app.click('Save a backup…');
    await app.see(await desktop.saveAs('new kit.age'), '[role=dialog]');
    await app.gone('Now save a backup');
    await app.click('Done');
    await assert.rejects(meridian.get('/v1/ship'), { status: 401 });
    await app.see(/Key 2.*Compromised/, '.steps li');
    await app.see('Has seen key 3');
    await app.audit('keys-compromised');
    await app.click('What it signed');
    await app.see('Incoming receipt', 'td');
    await app.click('Done', 'Test my kit');
    await app.upload('Kit file', kit);
    await app.click('Test');
    await app.count('[role=alert]', 1);
    await app.click('Done');
    await shareArrives(aurora, 'Sent to the third key');
  });

  step('a saved certificate verifies, and an edited one does not', async ({ app, desktop }) => {
    await app.open('Ledger');
    await app.row('keeper was born');
    await app.see('keeper was born', 'h2');
    await app.click('Save the certificate');
    const file = await desktop.saveAs('birth.json');
    await app.click('Check a file');
    await app.upload('Certificate file', file);
    await app.see('signed this certificate');
    await app.audit('ledger-certificate');
    writeFileSync(desktop.path('edited.json'), readFileSync(file, 'utf8').replace('keeper', 'admiral'));
    await app.upload('Certificate file', desktop.path('edited.json'));
    await app.see('does not verify');
    await app.click('Done');
  });

  step("a peer's ledger is fetched and verified", async ({ app }) => {
    await app.choose('Whose ledger', 'aurora');
    await app.click('Fetch');
    await app.see('billing was born');
    await app.click('Verify');
    await app.see('The ledger is whole');
  });

  step('a backup is saved', async ({ app, desktop }) => {
    await app.open('Settings');
    await app.click('Backups', 'Back up now');
    backup = await desktop.saveAs('meridian.age');
  });

  step('a share is accepted after the backup', async ({ app, aurora }) => {
    const { share_id: id } = await shareArrives(aurora, 'Decided after the backup');
    await app.open('Inbox');
    await app.row('Decided after the backup');
    await app.click('Accept A');
    await aurora.fate(id, 'accepted');
  });

  step('a block that was edited in SQLite is found', async ({ app, desktop, meridian }) => {
    await app.open('Ledger');
    await app.click('Verify');
    await app.see('The ledger is whole');
    await editDatabase(
      desktop,
      meridian.home,
      "UPDATE ledger SET block = replace(block, 'keeper', 'admiral') WHERE idx = 2",
    );
    await app.click('Verify');
    await app.see('Block 2 is the first broken one');
    await app.click('Go to it');
    await app.see('This block is broken');
    await app.see('admiral', '.certificate');
    await app.audit('ledger-broken');
  });

  step('the backup is restored on another machine, and the peer carries on', async ({ app, desktop, aurora }) => {
    await app.restart({ env: { XDG_DATA_HOME: desktop.path('new machine') } });
    await app.click('Restore a backup', 'Choose…');
    await desktop.answerFileDialog('Backup file', backup);
    await app.fill({ 'Recovery kit': newKit });
    await app.click('Restore', 'Review and resume');
    await app.see('Answered');
    await app.audit('resume');
    await app.click('Resume');
    await app.gone('The ship was restored');
    await shareArrives(aurora, 'Sent to the restored ship');
    await app.open('Ledger');
    await app.click('Verify');
    await app.see('The ledger is whole');
  });

  step('a decision that a peer gave back is not put down to a rule', async ({ app }) => {
    await app.open('Receipts');
    await app.row('as decided before its restore');
    await app.see('Accepted by the ship, as decided before its restore');
    await app.audit('receipt-after-restore');
  });

  step('a reset shows what it clears, and is recorded in the ledger', async ({ app }) => {
    await app.open('Settings');
    await app.click('This ship', 'Reset…');
    await app.see('3 pending shares');
    await app.fill({ 'Type Meridian': 'Meridian' });
    await app.click('Reset');
    await app.count('[role=dialog]', 0);
    await app.open('Ledger');
    await app.see('The ship was reset');
  });
});
