import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { join, resolve } from 'node:path';

export const ROOT = join(import.meta.dirname, '../../..');
const { CARGO_TARGET_DIR = 'target', QUARTERDECK_BUILD = 'debug' } = process.env;
const built = (name) => resolve(ROOT, CARGO_TARGET_DIR, QUARTERDECK_BUILD, name);
export const QUARTERDECK = process.env.QUARTERDECK_PROGRAM ?? built('quarterdeck');
export const QDCTL = built('qdctl');
export const PYTHON = resolve(ROOT, CARGO_TARGET_DIR, 'venv/bin/python');

const running = new Set();

function signal(child, name) {
  try {
    process.kill(-child.pid, name);
  } catch (error) {
    if (error.code !== 'ESRCH') throw error;
  }
}

process.on('exit', () => running.forEach((child) => signal(child, 'SIGKILL')));
for (const name of ['SIGINT', 'SIGTERM']) process.on(name, () => process.exit(1));

/** Starts a program in a process group of its own, so that stopping it also stops its children. */
export async function start(program, args, env, input = '') {
  const child = spawn(program, args, { env, detached: true });
  await once(child, 'spawn');
  running.add(child);
  const exited = once(child, 'exit');
  const started = {
    pid: child.pid,
    stdout: '',
    stderr: '',
    exited,
    async stop(name = 'SIGKILL') {
      signal(child, name);
      await exited;
      running.delete(child);
    },
  };
  for (const stream of ['stdout', 'stderr']) {
    child[stream].setEncoding('utf8').on('data', (text) => (started[stream] += text));
  }
  child.stdin.on('error', () => {}).end(input);
  return started;
}

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** Takes the loopback port at the end of an address, as another program might. */
export async function occupy(address) {
  const server = createServer((socket) => socket.destroy()).unref();
  await once(server.listen(Number(address.split(':').at(-1)), '127.0.0.1'), 'listening');
  return server;
}
