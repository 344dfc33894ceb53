import assert from 'node:assert/strict';
import { serve } from './support/ship.js';
import { joinCrew, story } from './support/story.js';

/** Every control on any screen that would change the ship, by its first words. */
const CAPTAINS_CONTROLS =
  /^(Add|Approve|Block|Cancel|Correct…|Delete|Edit|Erase|Grant|Import|Invite|Join|Keep…|Make|New|Offboard|Pause|Pin|Propose|Readmit|Recall|Record|Recover|Register|Remove|Retire|Retract|Revoke|Rotate|Run…|Run an|Send|Share|Turn on)\b/;
const REVIEWERS_CONTROLS = /^(Accept|Reject|Release|Refuse)\b/;

story('a console joins the crew of a headless ship', {}, (step) => {
  let ship, sender, shareId;

  async function buttonsOfEveryScreen(app) {
    const screens = (await app.texts('.nav-link .grow')).filter((name) => name !== 'Search');
    assert.ok(!screens.includes('Settings'));
    const buttons = [];
    for (const screen of screens) {
      await app.open(screen);
      await app.settled();
      // The other direction comes last, because it takes the first one's tabs away.
      const others = (group) => app.texts(`header .segments${group} button:not(:first-child)`);
      const tabs = [...(await others(':not([aria-label=Direction])')), ...(await others('[aria-label=Direction]'))];
      for (const tab of [undefined, ...tabs]) {
        if (tab) await app.click(tab);
        await app.settled();
        await app.gone('could not be loaded');
        buttons.push(...(await app.texts('main .button')));
      }
    }
    return buttons;
  }

  step('a reviewer connects with a code', async ({ app, desktop }) => {
    [ship, sender] = await Promise.all([serve(desktop, 'Meridian'), serve(desktop, 'Aurora'), app.start()]);
    await ship.post('/v1/agents', { name: 'keeper' });
    await sender.post('/v1/agents', { name: 'billing' });
    await ship.pair(sender, 'meridian', 'aurora');
    await ship.post('/v1/federation/policies', { name: 'Four eyes', rules: [{ action: 'review', approvals: 2 }] });
    await ship.put('/v1/settings/network', { crew_reach: 'loopback' });
    await joinCrew(app, ship, 'Night reviewer', 'reviewer');
  });

  step("the reviewer sees a share arrive, and none of the captain's controls", async ({ app }) => {
    await app.open('Inbox');
    shareId = await sender.share('billing', 'keeper@meridian', 'Contract 2291 renews in March');
    await app.see('Contract 2291', '.body');
    const buttons = await buttonsOfEveryScreen(app);
    assert.deepEqual(
      buttons.filter((text) => CAPTAINS_CONTROLS.test(text)),
      [],
    );
    assert.ok(buttons.some((text) => REVIEWERS_CONTROLS.test(text)));
  });

  step('their approval is one of two, and they cannot give the other', async ({ app }) => {
    await app.open('Inbox');
    await app.click('Accept A');
    await app.see('1 of 2 approvals');
    await app.see('First approval by Night reviewer');
    await app.see('Accept', '[aria-disabled=true]');
  });

  step('a second reviewer decides it, and the receipts name both', async ({ app }) => {
    await app.restart({ env: { XDG_DATA_HOME: app.desktop.path('second machine') } });
    await joinCrew(app, ship, 'Day reviewer', 'reviewer');
    await app.open('Inbox');
    await app.click('Accept A');
    await sender.fate(shareId, 'accepted');
    await app.open('Receipts');
    await app.see(/First approval by Night reviewer.*Accepted by Day reviewer/, '.steps');
  });

  step('removal shuts the open console out', async ({ app }) => {
    await ship.call('DELETE', '/v1/crew/Day%20reviewer');
    await app.see('Meridian no longer lets you in');
    await app.gone('Accepted by');
    await app.audit('shut-out');
  });

  step("an auditor's console can change nothing", async ({ app }) => {
    await sender.fate(await sender.share('billing', 'keeper@meridian', 'Still pending'), 'pending');
    await app.switchTo('Add a ship');
    await joinCrew(app, ship, 'Outside auditor', 'auditor');
    const before = await ship.get('/v1/log/checkpoint');
    const buttons = await buttonsOfEveryScreen(app);
    assert.deepEqual(
      buttons.filter((text) => CAPTAINS_CONTROLS.test(text) || REVIEWERS_CONTROLS.test(text)),
      [],
    );
    await app.open('Inbox');
    await app.see('Still pending', '.body');
    await app.press('a');
    await app.open('Overview');
    await app.see('1 share waits');
    assert.equal((await ship.get('/v1/log/checkpoint')).size, before.size);
  });

  step("a captain elsewhere is told where an agent's settings work", async ({ app }) => {
    await app.switchTo('Add a ship');
    await joinCrew(app, ship, 'Relief captain', 'captain');
    await app.open('Agents');
    await app.see('Use these on the ship’s own computer');
    await app.audit('agents-remote');
  });
});
