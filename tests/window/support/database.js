import { join } from 'node:path';
import { PYTHON, ROOT } from './processes.js';

const OPEN = `
import sys
from database import database_key, open_with
db = open_with(sys.argv.pop(1), database_key(sys.argv.pop(1)))`;

/** Runs Python on `db`, the database of the desktop's one keychain ship, behind its back. `args` go to `sys.argv`. */
export async function withDatabase(desktop, home, script, ...args) {
  const entry = await desktop.run('secret-tool', ['lookup', 'service', 'Quarterdeck']);
  const env = { PYTHONPATH: join(ROOT, 'tests/interop'), PYTHONDONTWRITEBYTECODE: '1' };
  await desktop.run(PYTHON, ['-c', `${OPEN}\n${script}\ndb.commit()`, home, entry, ...args], env);
}

/** Fails unless the statement changes a row. */
export const editDatabase = (desktop, home, statement) =>
  withDatabase(desktop, home, 'assert db.execute(sys.argv[1]).rowcount', statement);
