import { cpSync, rmSync } from 'node:fs';
import { freePort } from './support/processes.js';
import { story, twoShips } from './support/story.js';

function putBack(copy, home) {
  rmSync(home, { recursive: true });
  cpSync(copy, home, { recursive: true });
}

story('old copies of a ship are noticed', {}, (step) => {
  step('two ships are paired', twoShips);

  step(
    'our own folder, copied back, stops signing until it is recovered',
    async ({ app, desktop, meridian, aurora, args, kit }) => {
      await app.stop();
      cpSync(meridian.home, desktop.path('old Meridian'), { recursive: true });
      await app.start({ args });
      await app.see('Overview', 'h1');
      await meridian.fate(await meridian.share('keeper', 'billing@aurora', 'After the copy'), 'pending');
      await app.stop();
      putBack(desktop.path('old Meridian'), meridian.home);
      await app.start({ args });
      await app.see('The ship has stopped signing');
      await app.audit('halted');
      await app.click('Recover…');
      await app.upload('Kit file', kit);
      await app.click('Recover', 'Done');
      await app.gone('stopped signing');
      await aurora.fate(await aurora.share('billing', 'keeper@meridian', 'After the recovery'), 'pending');
    },
  );

  step('a peer that signs two histories shows both statements', async ({ app, desktop, aurora }) => {
    await aurora.server.stop('SIGTERM');
    cpSync(aurora.home, desktop.path('old Aurora'), { recursive: true });
    await aurora.serveAgain();
    await aurora.fate(await aurora.share('billing', 'keeper@meridian', 'One history'), 'pending');
    const size = async () => (await aurora.get('/v1/log/checkpoint')).size;
    const seen = await size();
    await aurora.server.stop('SIGTERM');
    putBack(desktop.path('old Aurora'), aurora.home);
    // Out of our reach, the copy writes another history of the same length before anyone can tell it that it is old.
    await app.stop();
    await aurora.serveAgain(await freePort());
    while ((await size()) < seen) await aurora.post('/v1/events', { agent: 'billing', type: 'other', data: {} });
    await aurora.server.stop('SIGTERM');
    await app.start();
    await app.see('Overview', 'h1');
    await aurora.serveAgain();
    await app.see('aurora signed two histories that disagree');
    await app.click('Look into it');
    await app.count('.code pre', 2);
    await app.audit('fleet-conflict');
  });

  step('the log says what happened', async ({ app }) => {
    await app.open('Settings');
    await app.click('Logs');
    await app.see('listening', 'pre');
  });
});
