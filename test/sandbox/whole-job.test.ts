import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { useAgt, users } from '../support/agt.ts';
import { bash, call } from '../support/model.ts';
import { which } from '../support/process.ts';
import { answering, useInternet } from './internet.ts';
import { GIT_INIT, hasBubblewrap, serve } from './support.ts';

const WHEEL = 'tiny-1.0-py3-none-any.whl';

const packages = {
  '../pkg/package/package.json': '{"name":"greet","version":"1.0.0"}',
  '../pkg/package/index.js': 'module.exports = "hello";',
  '../pkg/tiny.py': 'VALUE = 42',
  '../pkg/tiny-1.0.dist-info/METADATA': 'Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n',
  '../pkg/tiny-1.0.dist-info/WHEEL': 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n',
  '../pkg/tiny-1.0.dist-info/RECORD': '',
};

const project = {
  '.gitignore': 'node_modules\n.venv\n',
  '.npmrc': 'registry=http://npm.test/\naudit=false\nupdate-notifier=false\n',
  'package.json': '{"scripts":{"test":"node --test"}}',
  'greet.test.js': 'require("node:assert").equal(require("greet"), "hello");',
};

function registry(file, { pathname }, response) {
  const send = (type, body) => response.writeHead(200, { 'content-type': type }).end(body);
  if (pathname === '/simple/tiny/') return send('text/html', `<!DOCTYPE html><a href="/${WHEEL}">${WHEEL}</a>`);
  if (pathname !== '/greet') return send('application/octet-stream', file(pathname));
  const dist = {
    tarball: 'http://npm.test/greet.tgz',
    shasum: createHash('sha1').update(file('greet.tgz')).digest('hex'),
  };
  const versions = { '1.0.0': { name: 'greet', version: '1.0.0', dist } };
  return send('application/json', JSON.stringify({ name: 'greet', 'dist-tags': { latest: '1.0.0' }, versions }));
}

describe.skipIf(!hasBubblewrap || !which('python3') || !which('npm'))('with bubblewrap, npm and python3', () => {
  test.each(users)(
    'as %s: a whole job in auto asks once for each host, and for each commit',
    { timeout: 120_000 },
    async (user) => {
      const internet = await useInternet((url, response) =>
        registry((name) => readFileSync(`${agt.root}/pkg/${name}`), url, response),
      );
      const agt = await useAgt({ user, env: internet.env, files: project });
      agt.sh(`mkdir -m 777 ../pkg ../pkg/package ../pkg/tiny-1.0.dist-info`);
      agt.write(packages);
      agt.sh(`cd ../pkg; tar czf greet.tgz package; python3 -m zipfile -c ${WHEEL} tiny.py tiny-1.0.dist-info`);
      agt.sh(`${GIT_INIT}; git config user.name test; git config user.email test@example.com; mkdir ~/.npm ~/.cache`);
      const asked = await answering(agt, () => ['approve', '--always']);
      const free = await serve();
      await free.close();

      const job = (text) => [
        bash('rm -rf node_modules; npm install greet'),
        bash('[ -d .venv ] || python3 -m venv .venv'),
        bash(
          '.venv/bin/pip install --force-reinstall --disable-pip-version-check --trusted-host pypi.test -i http://pypi.test/simple tiny',
        ),
        call('write_file', {
          path: 'server.js',
          content: `require("http").createServer((_, r) => r.end("${text}")).listen(3000)`,
        }),
        bash('npm test && .venv/bin/python -c "import tiny; assert tiny.VALUE == 42"'),
        bash('node server.js', { terminal: 'dev' }),
        async () => {
          const [{ id }] = await agt.json(['ls']);
          await agt.ok(['forward', id, `3000:${free.port}`]);
          const page = await (await fetch(`http://127.0.0.1:${free.port}`)).text();
          await agt.ok(['forward', id, '--stop', '3000']);
          return bash(`git add -A && git commit -qm "${page}"`, { sandbox: false, reason: 'to commit' });
        },
      ];
      const summary = () => asked.splice(0).map(({ tool, input }) => (tool === 'network' ? input.host : input.reason));

      for (const [text, expected] of [
        ['one', ['npm.test', 'pypi.test', 'to commit']],
        ['two', ['to commit']],
      ]) {
        const { results } = await agt.perform(job(text), ['--mode', 'auto']);
        for (const result of results) expect(result).toMatch(/\[exit code 0\]$|listening on port 3000\]$|server\.js/);
        expect(summary()).toEqual(expected);
      }
      expect(agt.sh('git log --format=%s; git status --short; find ~/.npm ~/.cache -mindepth 1')).toBe(
        'two\none\nstart\n',
      );
      expect(internet.seen.filter((url) => url.endsWith('greet.tgz'))).toHaveLength(1);
    },
  );
});
