import assert from 'node:assert/strict';
import { readdirSync, renameSync } from 'node:fs';
import { QDCTL } from './support/processes.js';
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
    await app.see('The two passphrases differ', '.fault');
    await app.see('Continue', '[aria-disabled=true]');
    await app.fill({ 'Passphrase again': PASSPHRASE });
    await app.audit('commissioning-key-file');
    await app.click('Continue');
    await app.see('Who can reach it');
    await app.click('Continue');
    await confirmKit(app);
    await app.click('Commission');
    await app.see('Kestrel is commissioned');
    await app.click('Continue', 'Skip for now', 'Open the console');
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

  step('a failed try shows what is wrong now', async ({ app, desktop }) => {
    await app.restart();
    await app.fill({ Passphrase: PASSPHRASE });
    const ships = desktop.path('.local/share/quarterdeck/ships');
    const keys = `${ships}/${readdirSync(ships)[0]}/keys.age`;
    renameSync(keys, `${keys}.moved`);
    await app.click('Unlock');
    await app.see('Kestrel cannot find its keys', 'h1');
    await app.count('[type=password]', 0);
  });
});

story('a Secret Service with no default collection', { keychain: false }, (step) => {
  step('it is not offered, and the cause is named before any kit is made', async ({ app, desktop }) => {
    await desktop.startKeychain('bare keychain', { defaultCollection: false });
    await app.start();
    await app.click('Commission a ship');
    await app.fill({ 'Ship name': 'Kestrel' });
    await app.click('Continue');
    await app.see('default', '.notice');
    await app.count('[type=radio]:disabled', 1);
    await app.audit('commissioning-no-collection');
  });

  step('once it has one, trying again offers it, and leaves nothing in it', async ({ app, desktop }) => {
    await desktop.startKeychain();
    await app.click('Try again');
    await app.see('The ship opens when you are logged in');
    await app.count('.notice', 0);
    assert.equal(await desktop.keychainEntries(), 0);
  });
});

story('a keychain that fails', {}, (step) => {
  let args;

  step('when it is locked, the console asks to unlock it', async ({ app, desktop }) => {
    args = ['--home', desktop.path('ship')];
    await desktop.run(QDCTL, [...args, 'commission', '--name', 'Kestrel', '--kit', desktop.path('kit')]);
    await desktop.lockKeychain();
    await app.start({ args });
    await app.see('Kestrel is locked');
    await desktop.startKeychain();
    await app.click('Unlock');
    await app.see('Overview', 'h1');
    assert.equal(await desktop.keychainEntries(), 1);
  });

  step('when it is empty, the console says so and makes no key', async ({ app, desktop }) => {
    await desktop.startKeychain('another keychain');
    await app.restart({ args });
    await app.see('Kestrel cannot find its keys');
    await app.click('Try again');
    await app.count('[role=alert]', 1);
    await app.audit('keys-missing');
    assert.equal(await desktop.keychainEntries(), 0);
  });

  step('a wrong kit is refused before a new one is shown', async ({ app }) => {
    await app.click('Recover with the kit');
    await app.fill({ 'Recovery kit': `${'abandon '.repeat(23)}art` });
    await app.click('Replace the kit too', 'Continue');
    await app.see(/kit/, '.fault');
    await app.count('.kit', 0);
  });

  step('the kit brings the ship back, and a new one asks for its backup', async ({ app, desktop }) => {
    await app.upload('Kit file', desktop.path('kit'));
    await app.count('.fault', 0);
    await app.click('Continue');
    await confirmKit(app);
    await app.click('Recover', 'Save a backup…');
    await desktop.saveAs('kestrel.age');
    await app.click('Done');
    await app.see('Backup Made just now');
    await app.open('Keys');
    await app.see('Made by recovery');
    assert.equal(await desktop.keychainEntries(), 1);
  });
});
