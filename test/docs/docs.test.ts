import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { commands } from '../../cli/commands/index.ts';
import { nameOf } from '../../cli/parse.ts';
import { CHECKOUT, useAgt } from '../support/agt.ts';
import { start } from '../support/process.ts';
import { protocolReference } from './reference.ts';

const read = (path) => readFileSync(join(CHECKOUT, path), 'utf8');

test('docs/protocol.md is made from the method table (`npx vitest run test/docs -u` makes it again)', async () => {
  const [introduction] = read('docs/protocol.md').split('## Methods');
  await expect(`${introduction}${protocolReference()}\n`).toMatchFileSnapshot(join(CHECKOUT, 'docs/protocol.md'));
});

test('the client in docs/protocol.md runs a task', async () => {
  const [, client] = /```js\n(.*?)```/s.exec(read('docs/protocol.md'));
  expect(client.trim().split('\n').length).toBeLessThanOrEqual(10);
  const agt = await useAgt({ script: ({ users }) => `You said: ${users[0]}`, files: { 'client.cjs': client } });
  const { socket } = await agt.json(['daemon', 'start']);
  const { done } = start([process.execPath, 'client.cjs', socket, 'hello'], { cwd: agt.project, env: agt.env });
  expect(await done).toEqual({ code: 0, stdout: 'user: hello\nassistant: You said: hello\n', stderr: '' });
});

test('docs/commands.md names every command', () => {
  const text = read('docs/commands.md');
  const paths = commands.flatMap(
    (command) => command.subcommands?.map((sub) => `${nameOf(command)} ${nameOf(sub)}`) ?? nameOf(command),
  );
  expect(paths.filter((path) => path !== '$0' && !text.includes(`agt ${path}`))).toEqual([]);
});

test('links between pages lead somewhere', () => {
  const pages = [
    'README.md',
    'CHANGELOG.md',
    'CONTRIBUTING.md',
    ...readdirSync(join(CHECKOUT, 'docs')).map((name) => `docs/${name}`),
  ];
  const anchorsOf = (path) =>
    [...read(path).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const broken = pages
    .filter((page) => page.endsWith('.md'))
    .flatMap((page) =>
      [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)]
        .filter(([, file, anchor]) => {
          const path = file ? join(dirname(page), file) : page;
          return !existsSync(join(CHECKOUT, path)) || (anchor && !anchorsOf(path).includes(anchor));
        })
        .map(([link]) => `${page}: ${link}`),
    );
  expect(broken).toEqual([]);
});
