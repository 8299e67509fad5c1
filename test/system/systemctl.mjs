// A stand-in for `systemctl --user`. It starts what a unit says, with only the unit's environment, and logs its calls.
import { spawn } from 'node:child_process';
import { appendFileSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const directory = join(process.env.HOME, '.config/systemd/user');
const [verb, ...units] = process.argv.slice(2).filter((arg) => !arg.startsWith('--'));
const file = (unit, kind) => join(directory, `${unit}.${kind}`);

function isActive(unit) {
  try {
    return !readFileSync(`/proc/${readFileSync(file(unit, 'pid'))}/stat`, 'utf8').includes(') Z ');
  } catch {
    return false;
  }
}

function start(unit) {
  const text = readFileSync(join(directory, unit), 'utf8');
  const words = (key) =>
    [...text.matchAll(new RegExp(`^${key}=(.*)`, 'gm'))]
      .flatMap(([, value]) => value.match(/"(\\.|[^"])*"|\S+/g))
      .map((word) => (word.startsWith('"') ? JSON.parse(word) : word).replaceAll('%%', '%'));
  words('Wants').forEach(start);
  if (isActive(unit)) return;
  const [program, ...args] = words('ExecStart');
  const env = Object.fromEntries(words('Environment').map((pair) => pair.split(/=(.*)/, 2)));
  const child = spawn(program, args, { env, cwd: '/', detached: true, stdio: 'ignore' });
  writeFileSync(file(unit, 'pid'), String(child.pid));
  child.unref();
}

if (process.argv[2] !== '--user') throw new Error('agt has only user units');
appendFileSync(join(process.env.HOME, 'systemctl.log'), `${[verb, ...units].join(' ')}\n`);
if (verb === 'start') units.forEach(start);
if (verb === 'enable') for (const unit of units) writeFileSync(file(unit, 'enabled'), '');
if (verb === 'is-enabled' && !existsSync(file(units[0], 'enabled'))) process.exitCode = 1;
if (verb === 'is-active' && !isActive(units[0])) process.exitCode = 3;
