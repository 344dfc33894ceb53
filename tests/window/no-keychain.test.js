import assert from 'node:assert/strict';
import { confirmKit, story } from './support/story.js';

const PASSPHRASE = 'seven bells at dawn';

story('a desktop without a keychain', { keychain: false }, (step) => {
  let did;

  step('commissioning explains once and offers a key file', async ({ app }) => {
    await app.start();
    await app.click('Commission a ship');
    await app.fill({ 'Ship name': 'Kestrel' });
    await app.click('Continue');
    await app.see('Not available on this computer');
    await app.count('.notice', 1);
    await app.fill({ Passphrase: PASSPHRASE, 'Passphrase again': 'another one' });
    await app.see('Continue', '[aria-disabled=true]');
    await app.fill({ 'Passphrase again': PASSPHRASE });
    await app.audit('commissioning-key-file');
    await app.click('Continue');
    await app.see('Who can reach it');
    await app.click('Continue');
    await confirmKit(app);
    await app.click('Commission');
    await app.see('Kestrel is commissioned');
    await app.click('Continue', 'Skip for now');
    did = await app.see('did:probos:', 'header .id');
  });

  step('after a restart the ship is locked, and only its passphrase opens it', async ({ app }) => {
    await app.restart();
    await app.see('Kestrel is locked');
    await app.fill({ Passphrase: 'not the passphrase' });
    await app.click('Unlock');
    await app.see(/passphrase/i, '[role=alert]');
    await app.audit('locked');
    await app.fill({ Passphrase: PASSPHRASE });
    await app.click('Unlock');
    assert.equal(await app.see('did:probos:', 'header .id'), did);
  });
});
