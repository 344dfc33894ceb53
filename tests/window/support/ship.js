import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { QDCTL } from './processes.js';
import { until } from './wait.js';

export const PASSPHRASE = 'a passphrase for tests';
const UNLOCKING = { QUARTERDECK_PASSPHRASE: PASSPHRASE };

/** A client of a ship's HTTP API. It throws when the ship refuses. */
export function client(url, token) {
  return async (method, path, body) => {
    const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
    const response = await fetch(url + path, {
      method,
      headers,
      body: typeof body === 'object' ? JSON.stringify(body) : body,
    });
    const text = await response.text();
    if (!response.ok) throw Object.assign(new Error(`${method} ${path}: ${text}`), { status: response.status });
    return text && JSON.parse(text);
  };
}

/** A running ship as its captain's scripts reach it. */
export async function attach(desktop, home, crewName = 'Script') {
  const file = join(home, 'node.json');
  const node = await until('the ship to listen', () => existsSync(file) && JSON.parse(readFileSync(file, 'utf8')));
  const qdctl = async (...args) => JSON.parse(await desktop.run(QDCTL, ['--home', home, '--json', ...args]));
  const { token } = await qdctl('crew', 'add', '--name', crewName, '--role', 'captain');
  return new Ship(home, node, client(node.api_url, token), qdctl);
}

/** Another ship: `qdctl serve` in a process and a folder of its own. */
export const serve = (desktop, name) =>
  headless(desktop, name, ['commission', '--name', name, '--kit', desktop.path(`${name}.kit`)]);

/** Like `serve`, for a ship that has moved out into this file. */
export const moveIn = (desktop, name, file, kit) =>
  headless(desktop, name, ['move-in', file, '--kit', kit], 'Second script');

async function headless(desktop, name, making, crewName) {
  const home = desktop.path(name);
  await desktop.run(QDCTL, ['--home', home, ...making, '--keystore', 'file'], UNLOCKING);
  const launch = (port = 0) =>
    desktop.launch(
      QDCTL,
      ['--home', home, 'serve', '--api', '127.0.0.1:0', '--listen', `127.0.0.1:${port}`],
      UNLOCKING,
    );
  const server = await launch();
  const ship = Object.assign(await attach(desktop, home, crewName), { server });
  ship.serveAgain = async (port) => {
    ship.server = await launch(port);
    await until(`${name} to answer again`, () => ship.get('/v1/ship'));
  };
  return ship;
}

class Ship {
  constructor(home, node, call, qdctl) {
    Object.assign(this, { home, node, call, qdctl });
  }

  get = (path) => this.call('GET', path);
  post = (path, body = {}) => this.call('POST', path, body);
  put = (path, body) => this.call('PUT', path, body);
  as = (token) => client(this.node.api_url, token);

  /** Pairs through the API, for tests that are about something else. */
  async pair(other, ourName, itsName) {
    const { invite } = await this.post('/v1/peers/invites');
    await other.post('/v1/peers/join', { invite, name: ourName, trust: 'trusted' });
    const { did } = await other.get('/v1/ship');
    await until('the join', async () => (await this.get('/v1/peers')).peers.some((peer) => peer.did === did));
    await this.post(`/v1/peers/${did}/admit`, { name: itsName, trust: 'trusted' });
    await until('the admission', async () =>
      (await other.get('/v1/peers')).peers.every(({ status }) => status === 'admitted'),
    );
  }

  /** Waits until this ship's agents can share with that address. */
  knows(recipient) {
    return until(`${recipient} to be known`, async () =>
      (await this.get('/v1/recipients')).recipients.some(({ address }) => address === recipient),
    );
  }

  /** Records a belief that rests on one event, and shares it. Returns the share's id. */
  async share(agent, recipient, conclusion, confidence = 0.72) {
    await this.knows(recipient);
    const { event_id } = await this.post('/v1/events', { agent, type: 'invoice_returned', data: { invoice: 4417 } });
    const { belief_id } = await this.post('/v1/beliefs', { agent, conclusion, confidence, supported_by: [event_id] });
    return (await this.post('/v1/federation/share', { agent, recipient_id: recipient, beliefs: [belief_id] })).share_id;
  }

  /** Moves an agent to another ship, with both captains' approval. */
  async transfer(agent, other, itsName) {
    const path = `/v1/transfers/${(await this.post('/v1/transfers', { agent, peer: itsName })).transfer_id}`;
    await until('the move', async () => {
      for (const ship of [this, other]) {
        if ((await ship.get(path)).awaits_us) await ship.post(`${path}/approve`);
      }
      return (await other.get(path)).status === 'completed';
    });
  }

  /** Waits until the sender has learnt this of a share. */
  fate(id, status) {
    return until(`${id} to be ${status}`, async () => {
      const share = await this.get(`/v1/federation/outbox/${id}`);
      return share.status === status && share;
    });
  }
}
