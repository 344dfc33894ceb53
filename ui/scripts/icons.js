// Makes the desktop bundle icons from the SVG source. `tauri icon` also makes mobile ones, which we leave behind.
import { execFileSync } from 'node:child_process';
import { copyFileSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const icons = join(import.meta.dirname, '../../icons');
const made = mkdtempSync(join(tmpdir(), 'quarterdeck-icons-'));
execFileSync('tauri', ['icon', join(icons, 'quarterdeck.svg'), '--output', made]);
for (const name of ['32x32.png', '128x128.png', '128x128@2x.png', 'icon.png', 'icon.icns', 'icon.ico']) {
  copyFileSync(join(made, name), join(icons, name));
}
rmSync(made, { recursive: true });
