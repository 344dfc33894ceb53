import { holdReply } from './support/page.js';
import { QDCTL } from './support/processes.js';
import { attach } from './support/ship.js';
import { story } from './support/story.js';
import { until } from './support/wait.js';

// The ship has no peers, so no later change can hide one that was lost.
story('a screen follows its ship', {}, (step) => {
  step('a change that overtakes the first answer is shown', async ({ app, desktop }) => {
    const args = ['--home', desktop.path('Meridian')];
    await desktop.run(QDCTL, [...args, 'commission', '--name', 'Meridian', '--kit', desktop.path('kit')]);
    await app.start({ args });
    const meridian = await attach(desktop, desktop.path('Meridian'));
    await app.open('Access');
    await app.click('Crew');
    await app.see('Script');

    await app.driver.executeScript(holdReply, '/v1/agents');
    await app.open('Agents');
    await until('the answer', () => app.driver.executeScript('return Boolean(held.release)'));
    await meridian.post('/v1/agents', { name: 'latecomer' });
    await until('a refresh', () => app.driver.executeScript('return held.paths.includes("/v1/overview")'));
    await app.driver.executeScript('held.release()');
    await app.see('latecomer', '[role=option]');
  });
});
