import assert from 'node:assert/strict';
import { Key } from 'selenium-webdriver';
import { story } from './support/story.js';

/** Each screen, and the buttons that lead to its tabs and dialogs. */
const TOUR = {
  Overview: [],
  Inbox: ['Accepted', 'Rejected', 'Outgoing', 'Refuse…', 'Release…'],
  Transfers: ['Approve…', 'Propose'],
  Policies: ['Edit', 'Outgoing', 'Edit'],
  Agents: ['Add agent', 'Retire…', 'Teams', 'New team'],
  Knowledge: [
    'Trail',
    'Record',
    'Import a file',
    'Export to a file',
    'Events',
    'Outbox',
    'Withdrawals',
    'Erase a subject…',
    'Standing shares',
    'Feed a partner',
  ],
  Fleet: [
    'Invite',
    'Join',
    'Pause…',
    'Offboard…',
    'Refused messages',
    'Witnesses',
    'Show…',
    'Intents',
    'ProbOS',
    'Add a node',
  ],
  Keys: ['Test my kit', 'Recover…', 'Rotate…'],
  Access: [
    'Capabilities',
    'Grant a capability',
    'Crew',
    'Invite someone',
    'Make my key…',
    'OIP',
    'A2A',
    'ARD',
    'Turn on…',
  ],
  Receipts: ['Export', 'Administrative acts', 'Refused sign-ins'],
  Ledger: ['Verify', 'DID document', 'Check a file'],
  Settings: [
    'Transports',
    'Time stamps',
    'Scan',
    'Standing Orders',
    'Retention',
    'Backups',
    'Test a backup…',
    'Alerts',
    'Send alerts…',
    'Logs',
    'This ship',
    'Rename…',
    'Reset…',
  ],
};

// The dark tour runs in the smallest window, so that both ends of the layout are checked too.
for (const theme of ['light', 'dark']) {
  story(`every screen in ${theme}`, {}, (step) => {
    const faults = [];
    async function inspect(app, name) {
      faults.push(...(await app.faults()).map((fault) => `${name}: ${fault}`));
      await app.screenshot(`${theme}-${name.toLowerCase().replace(/\W+/g, '-')}`);
    }

    step('the screens before a ship open', async ({ app }) => {
      await app.start({ dark: theme === 'dark' });
      assert.ok(await app.driver.executeScript(`return matchMedia('(prefers-color-scheme: ${theme})').matches`));
      if (theme === 'dark') await app.resize(960, 640);
      await inspect(app, 'Welcome');
      await app.click('Connect to a ship');
      await inspect(app, 'Connect');
      await app.click('Back', 'Restore a backup');
      await inspect(app, 'Restore');
      await app.click('Back', 'Move a ship in');
      await inspect(app, 'Move in');
      await app.click('Back', 'Commission a ship');
      await app.fill({ 'Ship name': 'Meridian' });
      for (const heading of ['Name your ship', 'Where to keep', 'Who can reach', 'Keep the recovery kit']) {
        await app.see(heading, 'h1');
        await inspect(app, heading);
        await app.click('Continue');
      }
      await inspect(app, 'Confirm the kit');
      await app.click(...Array(5).fill('Back'));
    });

    step('one click starts the practice fleet, with shares to review', async ({ app }) => {
      await app.click('Explore a practice fleet');
      await app.see('Practice fleet.');
      await app.see(/\d+ shares wait for review/);
      await app.see('1 outgoing share is held');
    });

    step('the screens of a ship open', async ({ app }) => {
      const listed = (await app.texts('.nav-link .grow')).filter((name) => name !== 'Search');
      assert.deepEqual(listed, Object.keys(TOUR), 'the tour must visit every screen');
      for (const [screen, buttons] of Object.entries(TOUR)) {
        await app.open(screen);
        await inspect(app, screen);
        for (const button of buttons) {
          await app.click(button);
          await inspect(app, `${screen} ${button}`);
          await app.gone('could not');
          if ((await app.texts('[role=dialog]')).length) await app.press(Key.ESCAPE);
          await app.count('[role=dialog]', 0);
        }
        await app.gone('could not');
      }
      await app.click('Search');
      await inspect(app, 'Palette');
      await app.press(Key.ESCAPE);
    });

    step('ending the practice leaves no ship behind', async ({ app }) => {
      await app.click('End practice');
      await app.see('Welcome aboard');
    });

    step('axe found no serious fault, and nothing was cut off', () => assert.deepEqual(faults, []));
  });
}
