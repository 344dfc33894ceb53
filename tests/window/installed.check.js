// For an installed program, so not part of the default run: QUARTERDECK_PROGRAM=PATH ./run installed.check.js
import { confirmKit, story } from './support/story.js';

story('the installed console', {}, (step) => {
  step('commissions a ship', async ({ app }) => {
    await app.start();
    await app.click('Commission a ship');
    await app.fill({ 'Ship name': 'Halcyon' });
    await app.click('Continue', 'The system keychain', 'Continue', 'This computer only', 'Continue');
    await confirmKit(app);
    await app.click('Commission');
    await app.see('Halcyon is commissioned');
    await app.click('Continue', 'Skip for now', 'Open the console');
  });

  step('reviews a share of the practice fleet', async ({ app }) => {
    await app.switchTo('Add a ship');
    await app.click('Explore a practice fleet');
    await app.see('Practice fleet.');
    await app.open('Inbox');
    await app.click('Accept A');
    await app.see('accepted', '.toast');
    await app.open('Receipts');
    await app.see('Accepted by Captain', 'h2');
  });
});
