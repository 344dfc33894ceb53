import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { test } from 'node:test';

const ROOT = join(import.meta.dirname, '../..');
const { ESLint } = createRequire(join(ROOT, 'ui/package.json'))('eslint');

// The project's own configuration, without the type information that only files on disk have.
const eslint = new ESLint({
  cwd: ROOT,
  overrideConfigFile: 'ui/eslint.config.js',
  overrideConfig: { languageOptions: { parserOptions: { projectService: false } } },
  ruleFilter: ({ ruleId }) => ruleId === 'quarterdeck/layers',
});

const CASES = [
  ['screens/inbox/A.tsx', "import { B } from '@/screens/fleet/B';", 'sideways'],
  ['screens/inbox/A.tsx', "import { B } from '../fleet/B';", 'sideways'],
  ['screens/inbox/deep/A.tsx', "import '../../fleet/b.css';", 'sideways'],
  ['screens/inbox/A.tsx', "export { B } from '@/parts/../screens/fleet/B';", 'sideways'],
  ['screens/inbox/A.tsx', "void import('../fleet/B');", 'sideways'],
  ['screens/inbox/A.tsx', "type B = import('../fleet/B').B;", 'sideways'],
  ['screens/inbox/A.tsx', "import type { B } from '@/app/B';", 'upward'],
  ['parts/keys/A.tsx', "export * from '../../screens/keys/B';", 'upward'],
  ['api/a.ts', "import { B } from '@/components/B';", 'upward'],
  ['shared/a.ts', 'export const a = 1;', 'unplaced'],
  ['screens/inbox/deep/A.tsx', "import { B } from '../B';"],
  ['screens/inbox/A.tsx', "import { B } from '@/parts/keys/B';"],
  ['app/A.tsx', "import { B } from '@/screens/fleet/B';"],
];

for (const [file, code, fault] of CASES) {
  test(`the layer rule ${fault ? 'refuses' : 'allows'} in ${file}: ${code}`, async () => {
    const [{ messages }] = await eslint.lintText(code, { filePath: join(ROOT, 'ui/src', file) });
    const faults = messages.map(({ messageId, message }) => messageId ?? message);
    assert.deepEqual(faults, fault ? [fault] : []);
  });
}
