import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { fetchesPackage } from '../../daemon/mcp/npx.ts';
import { codeRunBy } from '../../daemon/resources/project-code.ts';

const root = realpathSync(mkdtempSync(join(tmpdir(), 'agt-code-')));
afterAll(() => rmSync(root, { recursive: true }));
const cwd = join(root, 'project');
const env = { HOME: root, PATH: `${root}/bin:/usr/bin:/bin`, CLAUDE_PROJECT_DIR: cwd };
const files = {
  'bin/lint-all': '#!/bin/sh\nmake lint\n',
  'hooks/outer.sh': 'DIR="$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)"\n. "$DIR/inner.sh"\n',
  'hooks/inner.sh': '# npm test would be slow\nout="$(yarn -s lint 2>&1)"\n',
  'hooks/guard.sh': `#!/bin/bash
c=$(jq -r '.tool_input.command // ""')
banned=("npm publish" "make clean")
case "$c" in
  npm*|yarn*) echo "use pnpm" >&2; exit 2;;
  make) exit 2 ;;
esac
[[ -z $c || $c =~ (npx|cargo) ]] && exit 2
if grep -q "npm install" <<<"$c"; then cat >&2 <<END
npm is not used here
$c
END
fi
command -v npm >/dev/null
`,
  'hooks/guard.py': '#!/usr/bin/env python3\nimport json, sys\nBANNED = ["npm publish"]\n',
  'hooks/lint.py': 'import subprocess\nsubprocess.run(["npx", "eslint", "."])\n',
  'hooks/check.js':
    "require('child_process').spawnSync('bash', ['tools/lint.sh']);\nexecSync(`python3 manage.py check`);\n",
  'project/tools/fix.py': '',
};
for (const [path, text] of Object.entries(files)) {
  mkdirSync(dirname(join(root, path)), { recursive: true });
  writeFileSync(join(root, path), text, { mode: 0o755 });
}

test.each([
  ['notify-send done && jq . >> ~/log', [], []],
  ['npm run lint >&2 || exit 2', [], ['npm']],
  ['jq -r .tool_input.file_path | xargs -I {} npx prettier --write {}', [], ['npx']],
  ['CI=1 timeout 60 env -u X make check', [], ['make']],
  ['bash -c "cd web && pnpm test"', [], ['pnpm']],
  ['npm --prefix ~/tool start', [], []],
  ['sh scripts/hook.sh', ['project/scripts/hook.sh'], []],
  ['"$CLAUDE_PROJECT_DIR"/.claude/x.sh a.txt', ['project/.claude/x.sh'], []],
  ['bash -eo pipefail "${CLAUDE_PROJECT_DIR:-.}/x.sh"', ['project/x.sh'], []],
  ['"$(git rev-parse --show-toplevel)/gradlew" check', ['project/gradlew'], []],
  ['node_modules/.bin/biome check', [], ['biome', 'biome']],
  ['bash ~/hooks/outer.sh', ['hooks/outer.sh', 'hooks/inner.sh'], ['yarn']],
  ['~/hooks/guard.sh', ['hooks/guard.sh'], []],
  ['~/hooks/guard.py', ['hooks/guard.py'], []],
  ['python3 ~/hooks/lint.py', ['hooks/lint.py'], ['npx']],
  ['python3 -m tools.fix', [], ['python3']],
  ['python3 -c "import json"', [], []],
  ['node -e "require(\'x\')"', [], ['node']],
  ['lint-all', ['bin/lint-all'], ['make']],
  ['node ~/hooks/check.js', ['hooks/check.js', 'project/tools/lint.sh', 'project/manage.py'], []],
  ['uv run --with rich tools/guard.py', ['project/tools/guard.py'], ['uv']],
  ['uv run ~/hooks/guard.py', ['hooks/guard.py'], []],
  ['npx -y tsx tools/guard.ts', ['project/tools/guard.ts'], ['npx']],
  ['bun ~/hooks/guard.ts', ['hooks/guard.ts'], ['bun']],
  ['npx prettier --write src/a.ts', [], ['npx']],
  ['case "$f" in\n  *.md) ;;\n  *.ts|*.js) npx prettier --write "$f" ;;\nesac', [], ['npx']],
  ['case "$c" in *"git commit"*) ./check.sh;; esac', ['project/check.sh'], []],
  ['function lint { make lint; }; lint', [], ['make']],
  ['for f in a b; do (cargo fmt); done', [], ['cargo']],
  ['T="yarn test"; [ -n "$CI" ] && T=true; $T', [], ['yarn']],
  ['echo "it\'s $(wc -l $(git ls-files) && just count), isn\'t it"', [], ['just']],
  ['cat <<END | npm run note\ntext\nEND', [], ['npm']],
  ['python3 - <<END\nimport os\nos.system("pytest -q")\nEND', [], ['pytest']],
  ['python3 -m unittest', [], ['python3']],
  ['python3 -m json.tool', [], []],
  ['(cd ~/hooks && date >> log); npm run lint', [], ['npm']],
  ['cd ~/hooks; date; cd -; npm run lint', [], ['npm']],
  ['cd ~/hooks; cd "$(jq -r .cwd)"; make', [], ['make']],
  ['cd ~/hooks; ./guard.py', ['hooks/guard.py'], []],
  ['cd ~/tool && npm start', [], []],
  ['uvx pytest@8 -q', [], ['uvx']],
  ['pipx run --spec . tool', [], ['pipx']],
  ['uvx mcp-server-git --repository .', [], []],
  ['docker compose run test', [], ['docker']],
  ['$LINTER .', [], ['$LINTER']],
])('%s', (command, scripts, runners) => {
  const code = codeRunBy(command, { cwd, env });
  expect(code.scripts.map((path) => relative(root, path))).toEqual(scripts);
  const ofProject = code.runners.filter(({ directory, harmlessWith }) => directory.startsWith(cwd) && !harmlessWith);
  expect(ofProject.map(({ program }) => program)).toEqual(runners);
});

test.each([
  ['npx -y @scope/server@latest .', true],
  ['npx -y dotenv-cli -- node server', false],
  ['npx nodemon mcp/server.js', false],
  ['npx tsx server', false],
])('npx runs only what it fetches in %s: %s', (command, expected) => {
  expect(fetchesPackage(command.split(' '), cwd)).toBe(expected);
});
