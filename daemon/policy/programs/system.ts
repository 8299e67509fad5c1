import { brief, Unproved } from '../shell/unproved.ts';
import type { Program, Use } from './program.ts';

function checkNames({ name, operands, reach, has, launcher }: Use): void {
  if (name === 'command' && !has('-vV')) throw new Unproved('command runs another program');
  for (const path of operands) if (path.includes('/')) reach.list(path);
  if (name === 'which') for (const each of operands) if (!each.includes('/')) launcher.checkVisible(each, reach);
}

/** The `operands` of a program that may be asked for its version and nothing else. */
const only =
  (...options: string[]) =>
  ({ name, args }: Use): void => {
    if (args.length !== 1 || !options.includes(args[0] ?? ''))
      throw new Unproved(`${brief([name, ...args.slice(0, 1)].join(' '))} is not known to only read`);
  };

/** Programs that touch no file of the project. */
export const systemPrograms: Program[] = [
  {
    name: 'echo',
    options: null,
    operands: 'text',
    builtin: true,
    takesFiles: true,
    allows: ['echo "rm -rf is only text"', 'echo -e "a\\tb" ---', 'echo src/*'],
    asks: ['echo a > out', 'echo /etc/*', 'echo $TEST_KEY'],
  },
  {
    name: 'printf',
    options: '',
    ordered: true,
    operands: 'text',
    allows: ["printf '%s\\n' a -b", "printf -- '--- %d\\n' 1"],
    asks: ['printf -v PATH .'],
  },
  { name: 'true, false, :', options: null, operands: 'text', builtin: true, allows: ['false || :'], asks: [': > out'] },
  {
    name: 'set',
    options: null,
    // These options only make a script end sooner or fail more often.
    operands({ args }) {
      if (!/^(-[eu]+ |-[eu]*o pipefail )+$/.test(`${args.join(' ')} `))
        throw new Unproved("it changes the shell's options");
    },
    builtin: true,
    allows: ['set -e; ls', 'set -euo pipefail; ls | wc -l'],
    asks: ['set', 'set -f', 'set -o posix', 'set -e -- a', 'set -ek'],
  },
  { name: 'pwd', options: '-LP', operands: 'none', builtin: true, allows: ['pwd', 'pwd -P'], asks: ['pwd > out'] },
  { name: 'seq', options: '-w -s=', operands: 'text', allows: ['seq 1 3'], asks: ['seq 3 > out'] },
  { name: 'sleep', options: '', operands: 'text', allows: ['sleep 0'], asks: ['sleep 0 &'] },
  {
    name: 'date',
    options: '-Ru -d= -I=? --date= --utc --iso-8601=?',
    operands({ operands }) {
      if (operands.some((operand) => !operand.startsWith('+'))) throw new Unproved('date would set the clock');
    },
    allows: ['date', 'date -u +%Y-%m-%d', 'date -d yesterday -I'],
    asks: ['date -s tomorrow', 'date 01010000', 'date -f .env'],
  },
  {
    name: 'whoami, hostname, nproc, uptime, arch',
    options: '',
    operands: 'none',
    allows: ['whoami; nproc'],
    asks: ['hostname other'],
  },
  { name: 'id', options: '-gGnu', operands: 'none', allows: ['id', 'id -un'], asks: ['id other'] },
  { name: 'uname', options: '-amnoprsv', operands: 'none', allows: ['uname -a'], asks: ['uname -a > out'] },
  { name: 'free', options: '-ghm', operands: 'none', allows: ['free -h'], asks: ['free -s 1'] },
  {
    name: 'which',
    options: '-a',
    operands: checkNames,
    followsPath: true,
    allows: ['which node git'],
    asks: ['which /etc/passwd'],
  },
  {
    name: 'command',
    options: '-vV',
    ordered: true,
    operands: checkNames,
    builtin: true,
    allows: ['command -v git'],
    asks: ['command touch x', 'command touch -v'],
  },
  { name: 'type', options: '-apPt', operands: checkNames, builtin: true, allows: ['type ls'], asks: ['type /bin/ls'] },
  // Absent on purpose: cargo, rustc, go, yarn and pnpm, which fetch or run the toolchain that a project's files name.
  {
    name: 'node, npm, tsc, deno, bun, ruby, perl, php',
    options: null,
    operands: only('--version', '-v'),
    followsPath: true,
    allows: ['node --version', 'node -v'],
    asks: ['node', 'node -v src/a.ts', 'npm version', 'yarn --version'],
  },
  {
    name: 'python, python3, pip, pip3',
    options: null,
    operands: only('--version', '-V'),
    followsPath: true,
    allows: ['python3 --version'],
    asks: ['python3 -v', "python3 -c 'print(1)'"],
  },
  {
    name: 'bash, make, cmake, cc, gcc, g++, clang, java, javac, docker, curl',
    options: null,
    operands: only('--version'),
    followsPath: true,
    allows: ['bash --version'],
    asks: ['bash -v', 'make'],
  },
];
