// Programs whose first operand is a script, which could write files or run commands.
import { Unproved } from '../shell/unproved.ts';
import type { Program, Use } from './program.ts';

/** Checks the script, and that the other operands may be read. */
const scripted =
  (isSafe: (script: string) => boolean, option = '') =>
  ({ name, operands, reach, values }: Use): void => {
    const files = [...operands];
    const scripts = values(option).length > 0 ? values(option) : files.splice(0, 1);
    if (scripts.length === 0 || !scripts.every(isSafe))
      throw new Unproved(`this ${name} script is not known to only read`);
    for (const path of files) reach.read(path);
  };

const bracket = String.raw`\[(?:\^|(?!\^))(?:\]|(?!\]))(?:\[:[a-z]+:\]|\[(?![:.=])|[^\][\n])*\]`;
const regexUpTo = (end: string) => String.raw`(?:\\.|${bracket}|[^\\[\n${end}])*[${end}]`;
const textUpTo = (end: string) => String.raw`(?:\\.|[^\\\n${end}])*[${end}]`;
const address = String.raw`(?:[+~]?\d+(?:~\d+)?|\$|/${regexUpTo('/')}I?)`;
const substitution = [...'/|#,@!:'].map((end) => String.raw`s[${end}]${regexUpTo(end)}${textUpTo(end)}[gpiImM\d]*`);

/** One command of sed. Those that name a file or run a program (`r`, `w`, `e`, and the flags `w` and `e`) are absent. */
const sedCommand = new RegExp(
  String.raw`[\s;]*(?:${address}(?: *, *${address})? *)?(?:! *)?` +
    String.raw`(?:\{|(?:[}=dDgGhHnNpPxz]|[lqQ]\d*|${substitution.join('|')}) *(?=[;\n}]|$))`,
  'gy',
);

const isSafeSed = (script: string) => /^[\s;]*$/.test(script.replace(sedCommand, ''));

/**
 * In awk, only `print` and `printf` can redirect. One is safe if no `>` or `|` comes after it, or if it ends before any
 * does outside a string. A `/` or `#` may begin a pattern or a comment, past which its end cannot be told.
 */
const awkRedirect = /print(?!(?:"(?:\\.|[^"\\\n])*"|[^"/#>|;}])*(?:[;}]|$)).*[>|]/s;

const isSafeAwk = (script: string) =>
  !/system|getline|extension|ARG[CV]|ENVIRON|SYMTAB|@|\\\n/.test(script) && !awkRedirect.test(script);

const isSafeJq = (script: string) => !/(?<![.\w])(import|include|modulemeta|env|ENV)\b/.test(script);

export const languagePrograms: Program[] = [
  {
    name: 'sed',
    options: '-Enrsuz -e= --expression= --quiet --silent --regexp-extended',
    operands: scripted(isSafeSed, '-e --expression'),
    takesFiles: true,
    allows: [
      "sed -n '10,20p' README.md",
      "sed 's/[/]/w out/' src/a.ts",
      "sed -n '1p;$p; /a/,+2{p;q}' README.md",
      "sed -n -e '/^#/!p' -e 2q README.md",
      "ls | sed -E 's/[^/]*\\.(md)$/w \\1/g; s|a|b|'",
    ],
    asks: [
      'sed -i s/a/b/ README.md',
      'sed -ni p README.md',
      'sed --in-pl s/a/b/ README.md',
      "sed -n 'p;w out' README.md",
      "sed 's/a/b/w out' README.md",
      "sed 's/[/]/b/w out' README.md",
      "sed 's/.*/touch x/e' README.md",
      "sed '1e touch x' README.md",
      "sed 'r /etc/passwd' README.md",
      'sed -f README.md src/a.ts',
      'sed -e p .env',
    ],
  },
  {
    name: 'awk, gawk, mawk',
    options: '-F= -v=',
    ordered: true,
    operands: scripted(isSafeAwk),
    takesFiles: true,
    allows: [
      "awk 'NR>=2 && NR<=9' README.md",
      "ls -l | awk -F' ' '$5 > 0 {n += $5} END {print n}'",
      `awk '{printf "%s | %s\\n", NR, $0} NR>1 {exit}' README.md`,
    ],
    asks: [
      `awk '{print > "out"}' README.md`,
      `awk '{printf "touch x" | "sh"}' README.md`,
      `awk '{print ";" > "out"}' README.md`,
      `awk '{print /;/ > "out"}' README.md`,
      `awk '{print 1, # ;\n 2 > "out"}' README.md`,
      `awk 'BEGIN {system("touch x")}'`,
      `awk 'BEGIN {getline line < ".env"; print line}'`,
      `awk 'BEGIN {ARGV[1] = ".env"} 1' README.md`,
      'awk 1 -F .env',
      'awk -f README.md',
    ],
  },
  {
    name: 'jq',
    options: '-acCejMnrRsS --raw-output --compact-output --sort-keys --slurp --tab --indent=',
    operands: scripted(isSafeJq),
    takesFiles: true,
    allows: ["jq -r '.scripts | keys[]' package.json", 'cat package.json | jq .env'],
    asks: ['jq -R . .env', "jq -n --rawfile a .env '$a'", `jq -n 'import "../a" as $a; $a'`, 'jq -n env'],
  },
];
