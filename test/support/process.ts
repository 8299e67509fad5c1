import { spawn, spawnSync } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { accessSync, constants, existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

/** The path of a program on PATH, or undefined, for `test.skipIf(!which('vim'))`. */
export function which(program) {
  const runs = (path) => {
    try {
      accessSync(path, constants.X_OK);
      return true;
    } catch {
      return false;
    }
  };
  return [...process.env.PATH.split(':'), '/usr/sbin'].map((directory) => join(directory, program)).find(runs);
}

/** Starts a program with pipes. `done` gives `{ code, stdout, stderr }`. */
export function start([file, ...args], { input, ...options } = {}) {
  const child = spawn(file, args, { stdio: [input === undefined ? 'ignore' : 'pipe', 'pipe', 'pipe'], ...options });
  const changes = new EventEmitter();
  const started = {
    child,
    stdout: '',
    stderr: '',
    alive: true,
    kill: (signal = 'SIGKILL') => child.kill(signal),
    done: once(child, 'close').then(([code, signal]) => {
      started.alive = false;
      changes.emit('change');
      return { code: code ?? signal, stdout: started.stdout, stderr: started.stderr };
    }),
    /** Waits until stdout or stderr holds a string or matches a pattern. Returns the match. */
    async until(wanted) {
      for (;;) {
        const output = started.stdout + started.stderr;
        const match = typeof wanted === 'string' ? output.includes(wanted) && wanted : wanted.exec(output);
        if (match) return match;
        if (!started.alive) throw new Error(`It ended without printing ${wanted}:\n${output}`);
        await once(changes, 'change');
      }
    },
  };
  for (const name of ['stdout', 'stderr']) {
    child[name]?.setEncoding('utf8').on('data', (text) => {
      started[name] += text;
      changes.emit('change');
    });
  }
  child.stdin?.on('error', () => {}).end(input);
  return started;
}

const ps = (...args) => spawnSync('/bin/ps', args, { encoding: 'utf8', maxBuffer: Infinity }).stdout;
const hasProc = existsSync('/proc/self');

export function isAlive(pid) {
  if (!hasProc) return /^[^Z]/.test(ps('-o', 'stat=', '-p', `${pid}`).trim());
  try {
    // A zombie's other threads can still hold its sockets open.
    return !/State:\s+[ZX].*Threads:\s+1\n/s.test(readFileSync(`/proc/${pid}/status`, 'utf8'));
  } catch {
    return false;
  }
}

/** Processes that were started with this `HOME`, and so belong to the test that made it. */
export function processesOf(home) {
  if (!hasProc) {
    const rows = ps('axeww', '-o', 'pid=', '-o', 'command=').split('\n');
    return rows.filter((row) => `${row} `.includes(` HOME=${home} `)).map((row) => Number.parseInt(row, 10));
  }
  const belongs = (pid) => {
    try {
      return readFileSync(`/proc/${pid}/environ`, 'latin1').split('\0').includes(`HOME=${home}`);
    } catch {
      return false;
    }
  };
  return readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name) && belongs(name))
    .map(Number);
}

export function kill(pid, signal = 'SIGKILL') {
  try {
    process.kill(pid, signal);
  } catch (error) {
    if (error.code !== 'ESRCH') throw error;
  }
}
