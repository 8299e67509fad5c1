import { isOddName } from '../proof/reach.ts';
import { brief, Unproved } from '../shell/unproved.ts';
import { type Action, beforeMark, readExpression } from './find-expression.ts';
import type { Finding, Program, Use } from './program.ts';

async function checkFind({ args, reach, checkOn }: Use): Promise<Finding> {
  const start = args.findIndex((arg) => /^-.|^[(!]$/s.test(arg));
  const given = start < 0 ? args : args.slice(0, start);
  const roots = given.length > 0 ? given : ['.'];
  for (const root of roots) reach.list(root);
  const { actions, mayReach } = readExpression(args.slice(given.length), (path) => reach.list(path));

  // The roots stand for the ordinary files and directories below them.
  async function filesFor(action: Action): Promise<string[]> {
    const hazards = await Promise.all(roots.map((root) => reach.hazards(root)));
    return [...roots, ...hazards.flat().flatMap((file) => (mayReach(action, file) ? file.path : []))];
  }
  for (const action of actions) if (action.command) await checkOn(action.command, await filesFor(action));

  const [only] = actions;
  if (!only || actions.length > 1 || !/^-print0?$/.test(only.name)) return {};
  return { stdout: { separator: only.name === '-print' ? '\n' : '\0', hazards: () => filesFor(only) } };
}

async function checkXargs({ operands, stdin, has, values, checkOn }: Use): Promise<void> {
  const mark = values('-I').at(-1);
  // A later -n would switch -I off again.
  if (mark !== undefined && has('-n')) throw new Unproved('xargs -I is not checked beside -n');
  const command =
    mark !== undefined ? beforeMark('xargs -I', operands, mark) : operands.length > 0 ? operands : ['echo'];
  await checkOn(command, []);
  const listing = stdin?.listing;
  if (listing?.separator !== (has('-0 --null') ? '\0' : '\n')) {
    throw new Unproved(`which files xargs would hand to ${command[0]} is not known`);
  }
  const files = await listing.hazards();
  const misread = files.find((file) => file.startsWith('-') || (listing.separator === '\n' && isOddName(file)));
  if (misread) throw new Unproved(`xargs would misread the name ${brief(misread)}`);
  await checkOn(command, files);
}

export const findPrograms: Program[] = [
  {
    name: 'find',
    options: null,
    operands: checkFind,
    allows: [
      'find',
      "find . -type f -name '*.ts' -not -path './node_modules/*'",
      "find . -maxdepth 2 -path ./.git -prune -o -type f -printf '%s %p\\n'",
      "find . \\( -name '*.ts' -o -iname '*.MD' \\) -exec grep -Hn TODO {} +",
      'find src -type f -mtime -1 -exec head -1 {} \\;',
      'find . -type f -exec ls -l {} +',
      'find src -type f -exec echo "== {} ==" \\; -exec cat {} \\;',
    ],
    asks: [
      'find . -delete',
      'find . -fprint out',
      'find . -name a -execdir cat {} +',
      'find . -type f -exec cat {} +',
      "find . -name '*.ts' -o -exec cat {} +",
      "find . ! -name '*.ts' -size +0 -exec cat {} \\;",
      'find . -type d -name deploy -exec grep -r KEY {} +',
      'find src -exec uniq {} +',
      'find src -exec sed {} \\;',
      'find src -exec sh -c "cat {}" \\;',
      'find -L . -name passwd',
      'find / -name passwd',
    ],
  },
  {
    name: 'xargs',
    options: '-0r -I= -n= --null --no-run-if-empty',
    ordered: true,
    operands: checkXargs,
    allows: [
      "find src -name '*.ts' | xargs wc -l",
      "find . -name '*.md' -print0 | xargs -0 grep -l a",
      "find src -name '*.ts' 2>/dev/null | grep -v b.ts | sort | head -3 | xargs -n1 cat",
      'git ls-files src | xargs wc -l',
      'find src -type f | xargs -I{} head -1 {}',
    ],
    asks: [
      'find src | xargs rm',
      'echo /etc/passwd | xargs cat',
      'find . -type f | xargs cat',
      'find docs -type f | xargs cat',
      "find src -printf '/etc/passwd\\n' | xargs cat",
      'find src | grep -o / | xargs ls',
      'find src | xargs cat < README.md',
      'find src | xargs -I{} cat /etc/passwd',
      'find src | xargs -I{} cat ../{}',
      'find src | xargs -I c cat c',
      'find . -type f | xargs -I{} cat {}',
      'git ls-files | xargs cat',
    ],
  },
];
