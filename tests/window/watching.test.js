import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { joinCrew, secondConsole, story, twoShips } from './support/story.js';
import { until } from './support/wait.js';

const DIALOG = '[role=dialog]';
const ROW = '[role=option]';

/** A chat tool on loopback, which is down until `status` says otherwise. */
async function chatTool() {
  const tool = { status: 503, texts: [] };
  const server = createServer(async (request, response) => {
    const { text } = await json(request);
    if (tool.status === 200) tool.texts.push(text);
    response.writeHead(tool.status, { connection: 'close' }).end();
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  return Object.assign(tool, { origin: `http://127.0.0.1:${server.address().port}` });
}

story('watching a ship', {}, (step) => {
  step('two ships are paired', twoShips);

  step('the captain gives a URL, sees a test fail and then arrive, and waiting work is told', async (world) => {
    const { app, aurora } = world;
    const tool = await chatTool();
    await app.open('Settings');
    await app.click('Alerts');
    await app.see('Alerts are off');
    await app.click('Send alerts…');
    await app.fill({ 'Webhook URL': 'chat tool' });
    await app.click('Save');
    await app.see('http or https URL', '.fault');
    await app.audit('alerts-url');
    await app.fill({ 'Webhook URL': `${tool.origin}/hooks/sesame` });
    await app.click('Save');
    await app.see(/whsec_\S{44}/, DIALOG);
    await app.audit('alerts-secret');
    await app.click('Done', 'Send a test');
    await app.see(/Not delivered.*503/);
    await app.gone('sesame');
    await app.audit('alerts-failed');
    await app.open('Overview');
    await app.see(/last alert did not arrive.*503/);
    await app.audit('alerts-overview');
    await app.click('Check the URL');
    tool.status = 200;
    await app.click('Send a test');
    await app.see('Last delivered');
    await app.fill({ 'Minutes between alerts': '30' });
    await app.click('Save');
    await app.see('Alert settings saved');
    world.share = await aurora.share('billing', 'keeper@meridian', 'The <b>bridge</b> bears ten tons');
    assert.match(await until('the alert', () => tool.texts[1]), /1 incoming share to review/);
    await app.click('Turn off…', 'Turn off');
    await app.see('Alerts are off');
  });

  step('a reviewer lets a false belief in, and agents read it, build on it and pass it on', async (world) => {
    const { meridian, share } = world;
    world.reviewer = meridian.as((await meridian.post('/v1/crew', { name: 'Noor', role: 'reviewer' })).token);
    await world.reviewer('POST', `/v1/federation/inbox/${share}/accept`, {});
    const keeper = meridian.as((await meridian.post('/v1/agents/keeper/token')).token);
    world.planner = meridian.as((await meridian.post('/v1/agents', { name: 'planner' })).token);
    const [{ id, foreign_origin }] = (await keeper('GET', '/v1/beliefs?q=bridge')).beliefs;
    world.original = foreign_origin.original_id;
    await keeper('POST', '/v1/beliefs', { conclusion: 'Lorries may cross', confidence: 0.6, supported_by: [id] });
    const onward = await keeper('POST', '/v1/federation/share', { recipient_id: 'planner', beliefs: [id] });
    await until('the share', () => meridian.post(`/v1/federation/inbox/${onward.share_id}/accept`));
  });

  step('an auditor follows its trail, which grows as it is read and retracted', async (world) => {
    const { aurora, meridian, planner, original } = world;
    await secondConsole(world);
    const app = world.second;
    await joinCrew(app, meridian, 'Ada', 'auditor');
    await app.open('Knowledge');
    await app.row('aurora');
    await app.see('Belief of keeper');
    await app.audit('trail-button');
    await app.click('Trail');
    await app.see(/Sent by billing on aurora.*Let in by Noor/, DIALOG);
    await app.see(/keeper First served today at .* in a search/, '.line');
    await app.see(/<b>bridge<\/b>.*It still stands.*Lorries may cross.*From keeper to planner/, DIALOG);
    await planner('GET', '/v1/beliefs');
    await app.see(/planner First .* another copy/, '.line');
    await app.audit('trail');
    await aurora.post(`/v1/beliefs/${original}/retract`, { reason: 'Surveyed again' });
    await app.see(/no longer stands.*Retracted, on word from aurora.*Surveyed again/, DIALOG);
    await app.resize(960, 640);
    await app.driver.executeScript(`document.querySelector('${DIALOG} .body').scrollTop = 1e6`);
    await app.audit('trail-ended');
    await app.driver.executeScript(`document.querySelector('${DIALOG} [aria-label^="Open frc_"]').click()`);
    await app.see('Receipts', 'h1');
    await app.see('Noor', '.steps');
  });

  step('the removed reviewer’s next attempt shows under her name', async ({ second: app, meridian, reviewer }) => {
    await app.click('Refused sign-ins');
    await app.see('No refused sign-ins');
    await meridian.call('DELETE', '/v1/crew/Noor');
    await assert.rejects(reviewer('GET', '/v1/federation/inbox'), { status: 401 });
    await assert.rejects(meridian.as('guess')('GET', '/v1/ship'), { status: 401 });
    await app.count(ROW, 2);
    await app.row('Noor');
    await app.see(/revoked token of Noor.*GET \/v1\/federation\/inbox/);
    await app.audit('sign-ins');
    await app.click('Only those with a name');
    await app.count(ROW, 1);
  });
});
