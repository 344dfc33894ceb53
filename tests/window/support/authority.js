import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';

/** An RFC 3161 authority on loopback, run by `openssl ts`. Returns its URL and the file of its root certificate. */
export async function startAuthority(desktop) {
  const at = (name) => desktop.path(`authority-${name}`);
  const openssl = (words, ...args) => desktop.run('openssl', [...words.split(' '), ...args]);
  const certify = (name, ...args) =>
    openssl(
      'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2',
      '-subj',
      `/CN=${name}`,
      '-keyout',
      at(`${name}.key`),
      '-out',
      at(`${name}.pem`),
      ...args,
    );
  await certify('Root');
  const uses = ['basicConstraints=critical,CA:FALSE', 'extendedKeyUsage=critical,timeStamping'].flatMap((use) => [
    '-addext',
    use,
  ]);
  await certify('Clock', '-CA', at('Root.pem'), '-CAkey', at('Root.key'), ...uses);
  writeFileSync(at('serial'), '01');
  const settings = {
    serial: at('serial'),
    signer_digest: 'sha256',
    default_policy: '1.2.3',
    digests: 'sha256',
    ess_cert_id_alg: 'sha256',
  };
  writeFileSync(at('config'), ['[clock]', ...Object.entries(settings).map((setting) => setting.join('='))].join('\n'));

  let asked = 0;
  const server = createServer(async (request, response) => {
    const [query, reply] = [at(`${++asked}.query`), at(`${asked}.reply`)];
    writeFileSync(query, await buffer(request));
    await openssl(
      'ts -reply -section clock',
      '-config',
      at('config'),
      '-signer',
      at('Clock.pem'),
      '-inkey',
      at('Clock.key'),
      '-queryfile',
      query,
      '-out',
      reply,
    );
    response.setHeader('connection', 'close').end(readFileSync(reply));
  });
  await once(server.unref().listen(0, '127.0.0.1'), 'listening');
  return { url: `http://127.0.0.1:${server.address().port}`, root: at('Root.pem') };
}
