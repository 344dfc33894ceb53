import assert from 'node:assert/strict';
import { dirname, join } from 'node:path';
import { QUARTERDECK } from './support/processes.js';
import { oneShip, story } from './support/story.js';
import { until } from './support/wait.js';

const NETWORK = '/v1/settings/network';

story('connecting an agent', {}, (step) => {
  let token;
  const settings = async (app, member) =>
    JSON.parse(await app.see(member, '[role=dialog] [aria-label="MCP settings"]')).mcpServers.quarterdeck;

  step('the settings name qdctl by its full path, and offer HTTP', async (world) => {
    const { app, meridian } = await oneShip(world);
    await meridian.post('/v1/agents', { name: 'keeper' });
    await app.open('Agents');
    await app.click('New token', 'Make token');
    token = await app.see(/^qd_/, '[aria-label=Token]');
    await app.click('MCP');
    const stdio = await settings(app, 'command');
    assert.equal(stdio.command, join(dirname(QUARTERDECK), 'qdctl'));
    assert.equal(
      JSON.parse(await world.desktop.run(stdio.command, ['ship', 'show', '--json'], stdio.env)).caller.name,
      'keeper',
    );
    await app.audit('connect-stdio');
    await app.click('MCP over HTTP');
    const headers = { Authorization: `Bearer ${token}` };
    assert.deepEqual(await settings(app, 'headers'), { type: 'http', url: `${meridian.node.api_url}/mcp`, headers });
  });

  step('for another computer it opens the listener, and its command works with the saved CA file', async (world) => {
    const { app, desktop, meridian } = world;
    await app.click('Another computer');
    await app.see('cannot reach this ship’s API yet');
    await app.audit('connect-closed');
    await app.click('Open to the network');
    await app.choose('Address that it dials', 'https://127.0.0.1');
    assert.match((await settings(app, 'https://127.0.0.1')).url, /:\d+\/mcp$/);
    await app.audit('connect-elsewhere');
    await app.click('Save CA file…');
    const caFile = await desktop.saveAs('ca.pem');
    await app.click('curl');
    const command = await app.see('https://127.0.0.1', '[role=dialog] [aria-label="curl command"]');
    // The text is read as one line, where its backslashes continue nothing.
    const line = command.replaceAll(' \\ ', ' ').replace('/path/to/quarterdeck-ca.pem', caFile);
    await desktop.run('sh', ['-c', line]);
    assert.equal((await meridian.get('/v1/beliefs')).beliefs.length, 1);
    await app.click('Done');
  });

  step('a name is added, and a bad one is refused at its field', async ({ app, meridian }) => {
    await app.open('Settings');
    await app.fill({ 'Other names that agents dial': 'meridian.example:7421' });
    await app.click('Save');
    await app.see('is not a host name or an address', '.field');
    await app.fill({ 'Other names that agents dial': 'Meridian.example' });
    await app.click('Save');
    await app.see('https://meridian.example:', 'dd');
    assert.deepEqual((await meridian.get(NETWORK)).crew_names, ['meridian.example']);
    await app.audit('network-names');
  });

  step("with the captain's own certificate no CA file is offered", async ({ app, desktop, meridian }) => {
    const [certificate, key] = await desktop.makeCertificate('own');
    await app.fill({ 'Your own certificate for agents': certificate, 'Its private key': key });
    await app.click('Save');
    await until('the certificate', async () => (await meridian.get(NETWORK)).crew_key_file === key);
    await app.gone('Save CA file');
  });
});
