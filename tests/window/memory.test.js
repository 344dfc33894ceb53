import assert from 'node:assert/strict';
import { story, twoShips } from './support/story.js';
import { until } from './support/wait.js';

const DIALOG = '[role=dialog]';
const ROW = '[role=option]';

const said = async (ship, query) =>
  (await ship.get(`/v1/beliefs?${query}`)).beliefs.map(({ conclusion }) => conclusion);

// The dark story runs in the smallest window.
for (const theme of ['light', 'dark']) {
  const audit = (app, name) => app.audit(`${theme}-memory-${name}`);

  story(`a team's memory, in ${theme}`, {}, (step) => {
    step('two ships are paired', async (world) => {
      await twoShips(world, { dark: theme === 'dark' });
      if (theme === 'dark') await world.app.resize(960, 640);
      for (const name of ['scout', 'clerk']) await world.meridian.post('/v1/agents', { name });
    });

    step('a question lists the best answer first, with its words marked', async ({ app, meridian }) => {
      const notes = [
        'Whatever the customer says on the phone, <b>refunds</b> over 500 EUR need a manager’s approval',
        'The boiler runs hot',
        'Refunds take five days',
      ];
      for (const conclusion of notes) {
        await meridian.post('/v1/beliefs', { agent: 'keeper', workspace: 'ops', conclusion, confidence: 0.9 });
      }
      await app.open('Knowledge');
      await app.fill({ 'Search beliefs': 'Who has to approve a large refund?' });
      await app.count(ROW, 2);
      assert.deepEqual(await app.texts('mark.matched'), ['refunds', 'approval', 'Refunds']);
      await app.see('<b>refunds</b> over 500', ROW);
      await app.gone('New above');
      await audit(app, 'ask');

      await app.click('More filters', 'Need every word');
      await app.see('No belief matches');
      await app.fill({ 'Search beliefs': 'refund days', To: '2020-01' });
      await app.see('To needs a date');
      await app.count(ROW, 1);
      await audit(app, 'filters');
      await app.fill({ To: '2020-01-01' });
      await app.click('Clear the search');
      await app.count(ROW, 3);
    });

    step('a captain names a team', async ({ app, meridian }) => {
      await app.open('Agents');
      await app.click('Teams', 'New team');
      await app.fill({ Workspace: 'ops' });
      await app.click('keeper', 'scout');
      await audit(app, 'new-team');
      await app.click('Save');
      await app.see('The team of ops', 'h2');
      assert.equal((await said(meridian, 'agent=scout')).length, 3);
      assert.deepEqual(await said(meridian, 'agent=clerk'), []);
      await app.click('New team');
      await app.fill({ Workspace: 'ops' });
      await app.see('has a team already', DIALOG);
      await app.click('Cancel');
    });

    step('a reviewer sees who will read a share, and can keep it from the team', async ({ app, aurora, meridian }) => {
      await aurora.knows('keeper@meridian');
      for (const conclusion of ['For the team', 'For one alone']) {
        const { belief_id } = await aurora.post('/v1/beliefs', {
          agent: 'billing',
          workspace: 'ops',
          conclusion,
          confidence: 1,
        });
        const { share_id } = await aurora.post('/v1/federation/share', {
          recipient_id: 'keeper',
          beliefs: [belief_id],
        });
        await aurora.fate(share_id, 'pending');
      }
      await app.open('Inbox');
      await app.row('For one alone');
      await app.see(/The team of ops: 2 agents ?keeper, scout/, '.choice');
      await audit(app, 'readers');
      await app.click('Only keeper', 'Mark all');
      await app.see('A whole team will read 1 share of these');
      await audit(app, 'batch');
      await app.click('Accept 2');
      await until('both decisions', async () => (await said(meridian, 'agent=keeper&origin=foreign')).length === 2);
      assert.deepEqual(await said(meridian, 'agent=scout&origin=foreign'), ['For the team']);
    });

    step(
      'the team is changed while someone else changes it, and then reads what was kept apart',
      async ({ app, meridian }) => {
        await app.open('Agents');
        await app.click('Teams');
        await app.see('The team does not read 1 received item');
        await app.see(/For one alone Only keeper reads it/);
        await audit(app, 'team');
        await app.click('Change the team', 'clerk');
        await meridian.put('/v1/workspaces/ops', { agents: ['keeper'] });
        await app.see('changed elsewhere', DIALOG);
        await app.click('Take theirs', 'clerk', 'Save');
        await app.count(DIALOG, 0);
        await app.click('Let the team read…', 'Let the team read');
        await app.gone('does not read');
        assert.deepEqual((await meridian.get('/v1/workspaces/ops')).agents, ['clerk', 'keeper']);
        assert.equal((await said(meridian, 'agent=clerk&origin=foreign')).length, 2);
      },
    );

    step('a standing share feeds a partner until it is stopped', async ({ app, aurora, meridian }) => {
      await aurora.post('/v1/federation/policies', { rules: [{ action: 'accept' }] });
      await app.open('Knowledge');
      await app.click('Standing shares', 'Feed a partner');
      await app.choose('Recipient', 'billing@aurora');
      await app.fill({ Workspace: 'ops' });
      await app.see('Refunds take five days', DIALOG);
      await app.click('Also send what is there already');
      await audit(app, 'new-standing');
      await app.click('Start sharing');
      await app.see(/Put in shares 3 items/);
      await until('the batch', async () => (await said(aurora, 'origin=foreign')).length === 3);
      await app.click('Pause');
      await meridian.post('/v1/beliefs', { agent: 'keeper', workspace: 'ops', conclusion: 'Fog', confidence: 1 });
      await app.see('more are waiting');
      await audit(app, 'standing');
      await app.open('Overview');
      await app.see('1 standing share is not sending');
      await app.click('Look into it', 'Resume');
      await app.see(/Put in shares 4 items/);
      await app.click('Stop…', 'Stop');
      await app.see('Stopped', ROW);
      await app.click('Outbox');
      await app.see('A standing share took it from keeper');
    });

    step('one share goes to several recipients', async ({ app, meridian }) => {
      await meridian.post('/v1/beliefs', { agent: 'keeper', conclusion: 'The tide turns', confidence: 1 });
      await app.click('Beliefs');
      await app.row('The tide turns');
      await app.see('The tide turns', '.body strong');
      await app.click('Share…');
      await app.choose('Recipient', 'billing@aurora');
      await app.choose('Also to', 'scout');
      await app.see('scout@Meridian', `${DIALOG} li`);
      await audit(app, 'several');
      await app.click('Send');
      await app.count(DIALOG, 0);
      const { shares } = await meridian.get('/v1/federation/outbox?limit=2');
      assert.deepEqual(
        shares.map(({ recipient_id }) => recipient_id),
        ['scout@Meridian', 'billing@aurora'],
      );
    });
  });
}
