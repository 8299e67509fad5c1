import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { placeholder } from '../../daemon/core/redact.ts';
import { withAgent } from '../agents/support.ts';
import { useAgt } from '../support/agt.ts';
import { bash, call, steps } from '../support/model.ts';

const read = (path) => call('read_file', { path });

/** Letters only, so that no pattern finds it: it must have been learnt. */
const canary = (place) => `Canary-${place}`;
const sentCanaries = ({ model }) => [
  ...new Set(model.requests.flatMap(({ raw }) => raw.match(/Canary-\w*|tiger/g) ?? [])),
];
const keyLine = createHash('sha384').update('key').digest('base64');

async function plantedProject() {
  const agt = await useAgt({
    files: {
      '.gitignore': '.env*\nignored\n',
      '.env': `PORT=3000\nSTRIPE_SECRET_KEY=${canary('dotenv')}\nDB_PASSWORD=tiger\n`,
      'ignored/deep/.env.local': Buffer.from(`\ufeffAPI_TOKEN="${canary('wide')}"\r\n`, 'utf16le'),
      'config/secrets.json': `{"db": {"password": "${canary('json')}"}}`,
      'config/secrets.yaml': `mail:\n  password: '${canary('yaml')}'\n`,
      'config/secrets.toml': `token = "${canary('toml')}"\n`,
      'config/credentials': `[default]\nsecret_key = ${canary('ini')}\n`,
      'config/master.key': `${canary('key')}\n`,
      'config/server.pem': `-----BEGIN EC PARAMETERS-----\n${keyLine}\n-----END EC PARAMETERS-----\n`,
      '.npmrc': `//registry.example.test/:_authToken=${canary('npmrc')}\n`,
      '.netrc': `machine example.test login me password ${canary('netrc')}\n`,
      '../added/.env': `ADDED_TOKEN=${canary('added')}\n`,
      '../home/.gitconfig': `[url "https://me:${canary('global')}@a.test/"]\n\tinsteadOf = https://a.test/\n[include]\n\tpath = more.conf\n`,
      '../home/more.conf': `[http]\n\textraHeader = Authorization: Bearer ${canary('included')}\n`,
      'AGENTS.md': `Log in with ${canary('dotenv')}.\n`,
      'app.log': ['wide', 'json', 'yaml', 'toml', 'ini', 'key', 'npmrc', 'netrc', 'added', 'module']
        .map(canary)
        .join('\n'),
      '../agt/hooks.json': JSON.stringify({
        hooks: { UserPromptSubmit: [{ hooks: [{ type: 'command', command: 'cat .env' }] }] },
      }),
    },
  });
  agt.sh(`git init -q; git remote add origin https://me:tiger@git.example.test/a.git
    git init -q --bare .git/modules/lib; git -C .git/modules/lib remote add origin https://me:${canary('module')}@b.test/`);
  return agt;
}

test.each(['read-only', 'plan', 'ask', 'auto'])('in %s no canary reaches the provider', async (mode) => {
  const agt = await plantedProject();
  const calls = [
    bash('git remote -v'),
    bash('git config -l'),
    bash('git config --get-all http.extraheader'),
    read('.git/config'),
    read('app.log'),
    bash('cat app.log'),
    bash('grep -rn . . ../added'),
    ...['.env', 'config/master.key', 'config/server.pem'].map(read),
    call('edit_file', { path: '.env', old: 'STRIPE_SECRET_KEY=wrong', new: 'x' }),
  ].flatMap((each) => each.calls);
  const { results } = await agt.perform(
    [{ calls }],
    ['--mode', mode, '--on-request', 'deny', '--add-dir', join(agt.root, 'added')],
  );

  expect(results[0]).toContain(`https://me:${placeholder}@git.example.test/a.git`);
  expect(results[4]).toBe(Array(10).fill(placeholder).join('\n'));
  expect(agt.model.requests[0].raw).toContain(`STRIPE_SECRET_KEY=${placeholder}`);
  expect(sentCanaries(agt)).toEqual([]);
  expect(agt.model.requests.at(-1).raw).not.toContain(keyLine);
});

test('a secret is learnt as soon as it is there, and before long output is cut', async () => {
  const agt = await useAgt({ files: { '../other/.env': `OTHER_TOKEN=${canary('elsewhere')}\n`, '.env': 'PORT=1\n' } });
  const saved = () => {
    agt.write({ '.env': `PORT=1\nNEW_TOKEN=${canary('saved')}\n` });
    return bash('. ./.env; echo $NEW_TOKEN has ${#NEW_TOKEN}');
  };
  const made = `mkdir -p a/b; echo "A_TOKEN=Can"ary-made > a/b/.env; for i in $(seq 4000); do printf Can%s ary-made; done`;
  const { results } = await agt.perform([saved, bash(made), bash('grep -r TOKEN ../other')]);
  expect(results[0]).toContain(`${placeholder} has 12`);
  expect(results[1]).not.toMatch(/Cana|made/);
  expect(results[2]).toContain(`OTHER_TOKEN=${placeholder}`);
  expect(sentCanaries(agt)).toEqual([]);
});

test('in auto a secret file is read masked and can be changed, and a key file asks', async () => {
  const env = `PORT=3000\r\nDB_PASSWORD=postgres\r\nMAPS=${canary('doubtful')}\r\nAPI_TOKEN="${canary('token')}"\r\n`;
  const agt = await useAgt({ files: { '.env': env, 'master.key': `${canary('key')}\n` } });
  const { results } = await agt.perform(
    [
      read('.env'),
      ({ results: [shown] }) => call('write_file', { path: '.env', content: shown.replace('3000', '4000') }),
      call('write_file', { path: '.env', content: 'DEBUG=1\n', append: true }),
      call('edit_file', { path: '.env', old: `MAPS=${placeholder}`, new: `MAPS_KEY=${placeholder}` }),
      call('write_file', { path: '.env.copy', content: `MAPS=${placeholder}\n` }),
      bash(`echo 'MAPS=${placeholder}' > .env`),
      read('master.key'),
    ],
    ['--mode', 'auto', '--on-request', 'deny'],
  );
  expect(results[0]).toBe(`PORT=3000\nDB_PASSWORD=${placeholder}\nMAPS=${placeholder}\nAPI_TOKEN="${placeholder}"\n`);
  expect(results.slice(4, 6)).toEqual(Array(2).fill(expect.stringMatching(/^Error: .*stands for a secret/)));
  expect(results[6]).toMatch(/^Error: .*needs approval.*cannot tell which parts to mask/);
  expect(agt.read('.env')).toBe(`${env.replace('3000', '4000').replace('MAPS', 'MAPS_KEY')}DEBUG=1\r\n`);
  expect(sentCanaries(agt)).toEqual([]);
});

test('the judge gets no secret file, and no secret in another', async () => {
  const agt = await useAgt({
    files: { 'my keys/.env': `SHOP=corner\nAPI_TOKEN=${canary('judged')}\n` },
    script: (request) =>
      request.model === 'judge'
        ? JSON.stringify({ ranking: ['A', 'B'].map((solution) => ({ solution, verdict: 'Fine.' })) })
        : steps(bash(`echo MORE=1 >> 'my keys/.env'; tail -2 'my keys/.env' | cut -d= -f2 > copied.txt`))(request),
  });
  await agt.ok(['race', 'go', '-m', 'test/a', '-m', 'test/b', '--mode', 'auto', '--judge', 'test/judge']);
  const { raw } = await agt.model.requested(({ model }) => model === 'judge');
  expect(raw).toContain(`+${placeholder}`);
  expect(raw).not.toMatch(/SHOP|MORE/);
  expect(sentCanaries(agt)).toEqual([]);
});

test.each([['read-only'], ['plan', '--copy']])(
  'in %s an outside agent finds no secret to read',
  async (mode, ...flags) => {
    const agt = await withAgent();
    agt.write({ '.env': `A_TOKEN=${canary('top')}\n`, 'app/values': `B_TOKEN=${canary('linked')}\n` });
    agt.sh(
      `ln -s values app/.env; git init -q; git remote add origin https://me:${canary('remote')}@git.example.test/`,
    );
    // It prints counts, since agt would redact the values themselves from its own record.
    await agt.ok(agt.args(mode, 'do run grep -c Canary .env app/.env .git/config; git status -s a.txt', ...flags));
    expect(await agt.results()).toEqual([expect.stringContaining('.env:0\napp/.env:0\n.git/config:0\n?? a.txt')]);
  },
);

test("Docker is kept from copying a proxy's password into a container", async () => {
  const proxies = { default: { httpsProxy: `http://me:${canary('proxy')}@127.0.0.1:9` } };
  const agt = await useAgt({
    config: '[machines.box]\nengine = "docker"\nimage = "dev"\n',
    files: {
      '../home/.docker/config.json': JSON.stringify({ proxies }),
      '../bin/docker': '#!/bin/sh\nif [ "$1" = run ]; then echo "$@" > ~/asked; exit 125; fi\n',
    },
  });
  agt.sh('chmod +x ../bin/docker');
  await agt.run(['run', '--on', 'box', 'go']);
  expect(agt.read('../home/asked')).toContain(' --env=https_proxy= --env=HTTPS_PROXY= ');
});

test('a message, an attachment and the output of a check pass the redactor', async () => {
  const agt = await useAgt({
    files: { '.env': `A_TOKEN=${canary('known')}\n`, 'app.log': `got ${canary('known')}\n` },
  });
  const check = 'test -e checked || { touch checked; . ./.env; echo "failed with $A_TOKEN"; false; }';
  await agt.ok(['run', '--file', 'app.log', '--until', check, `is ${canary('known')} right?`]);
  for (const words of ['is', 'got', 'failed with'])
    expect(agt.model.requests.at(-1).raw).toContain(`${words} ${placeholder}`);
  expect(sentCanaries(agt)).toEqual([]);
});
