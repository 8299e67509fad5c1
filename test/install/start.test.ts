// The README's first command. .ci/install-check gives this a fresh CLONE, and the INSTALLED_PATH of an npm and its Node.
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { jsonLines, useAgt } from '../support/agt.ts';
import { bash, steps } from '../support/model.ts';
import { start } from '../support/process.ts';

const { CLONE, INSTALLED_PATH } = process.env;

const files = {
  'package.json': '{ "name": "shop", "type": "module", "scripts": { "test": "node total.test.js" } }\n',
  'total.js': 'export const total = (price, count) => price + count;\n',
  'total.test.js':
    "import { equal } from 'node:assert';\nimport { total } from './total.js';\nequal(total(4, 3), 12);\n",
};

/** The test has a home of its own, so npm is told where this user's registry settings and cache are. */
const npmSettings = {
  npm_config_userconfig: join(homedir(), '.npmrc'),
  // What npm 11 hands a script, if the user has followed its advice for some global package.
  npm_config_allow_scripts: 'another-package',
  npm_config_cache: join(homedir(), '.npm'),
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => /^(npm_config_|NODE_EXTRA_CA)/i.test(name))),
};

test('the first npm start installs agt and mends a failing test in the project that it is called from', async () => {
  expect(existsSync(join(CLONE, 'node_modules'))).toBe(false);
  const script = steps(bash('npm test'), bash("sed -i 's/+/*/' total.js"), bash('npm test'));
  const agt = await useAgt({ files, script });
  agt.sh('git init --quiet');

  const env = { ...agt.env, ...npmSettings, PATH: `${INSTALLED_PATH}:${agt.env.PATH}` };
  const argv = ['npm', 'start', '--silent', '--prefix', CLONE, '--', 'run', '--json', '--mode', 'yolo', 'fix the test'];
  const { code, stdout, stderr } = await start(argv, { cwd: agt.project, env }).done;

  expect(code, stderr).toBe(0);
  const results = jsonLines(stdout).filter(({ type }) => type === 'tool_result');
  expect(results.map(({ text }) => /\[exit code (\d+)\]/.exec(text)?.[1])).toEqual(['1', '0', '0']);
  expect(agt.read('total.js')).toContain('price * count');
});
