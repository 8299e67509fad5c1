import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { coversHost, isHostPattern } from '../../daemon/config/hosts.ts';
import { localityOfAddress } from '../../daemon/sandbox/addresses.ts';
import { useAgt, users } from '../support/agt.ts';
import { bash, call, steps } from '../support/model.ts';
import { which } from '../support/process.ts';
import { answering, hostsOf, redirect, useInternet } from './internet.ts';
import { attempts, connects, hasBubblewrap, inAuto, serve, succeeded } from './support.ts';

const AUTO = ['--mode', 'auto'];
const curl = (url, flags = '') => bash(`curl -fsS ${flags} ${url}`);

test.each([
  ['127.0.0.1', 'this machine'],
  ['127.200.3.4', 'this machine'],
  ['0.0.0.0', 'this machine'],
  ['::1', 'this machine'],
  ['::ffff:127.0.0.1', 'this machine'],
  ['93.184.216.7', 'this machine'],
  ['10.1.2.3', 'a private address'],
  ['172.31.0.1', 'a private address'],
  ['192.168.1.1', 'a private address'],
  ['100.100.100.200', 'a private address'],
  ['fd00:ec2::254', 'a private address'],
  ['64:ff9b::a01:203', 'a private address'],
  ['169.254.169.254', 'a link-local address'],
  ['::ffff:a9fe:a9fe', 'a link-local address'],
  ['fe80::1', 'a link-local address'],
  ['172.32.0.1', undefined],
  ['2606:4700::1', undefined],
  ['64:ff9b::808:808', undefined],
])('the address %s is %s', (address, locality) => {
  expect(localityOfAddress(address, ['93.184.216.7'])).toBe(locality);
});

test('a listed host covers what it says, and no look-alike', () => {
  const covers = (pattern, host, port = 443) => coversHost(pattern, { host, port });
  expect([covers('Packages.Test.', 'packages.test', 22), covers('*.corp.test:8443', 'a.b.corp.test', 8443)]).toEqual([
    true,
    true,
  ]);
  expect([
    covers('packages.test', 'a.packages.test'),
    covers('*.corp.test', 'corp.test'),
    covers('*.corp.test', 'evilcorp.test'),
    covers('*.corp.test:8443', 'a.corp.test'),
  ]).not.toContain(true);
  expect(['*', 'https://a.test', 'a.test/x', 'a.test:99999', 'a.test,b.test', ''].filter(isHostPattern)).toEqual([]);
});

describe.skipIf(!hasBubblewrap || !which('curl'))('with bubblewrap and curl', () => {
  async function online({ respond, ...options } = {}) {
    const internet = await useInternet(respond);
    return { internet, agt: await useAgt({ env: internet.env, ...options }) };
  }

  test.each(users)('as %s: a connection waits for one answer, which holds for the conversation', async (user) => {
    const { agt } = await online({ user });
    const asked = await answering(agt);
    const both = 'curl -fsS http://a.test/1 & curl -fsS http://A.TEST./2; wait';
    const { id, results } = await agt.perform(
      [bash(both), curl('http://a.test/3'), curl('http://a.test:81', '-p')],
      AUTO,
    );
    expect(asked).toMatchObject([
      {
        kind: 'approval',
        tool: 'network',
        input: { host: 'a.test', port: 80 },
        reason: `\`${both}\` connects to a.test:80`,
      },
      { input: { host: 'a.test', port: 81 } },
    ]);
    expect(results.slice(1)).toEqual(['hello from a.test\n[exit code 0]', 'tunnel to a.test:81\n[exit code 0]']);

    await agt.ok(['send', id, 'again']);
    await agt.ok(['fork', id, '-p', 'again']);
    expect(asked).toHaveLength(2);
    expect((await inAuto(agt, [curl('http://a.test')])).results[0]).toContain('nobody is there to give it');
  });

  test('--always holds for the project until the rule is deleted', async () => {
    const { agt } = await online();
    await answering(agt, () => ['approve', '--always']);
    await agt.perform([curl('http://a.test')], AUTO);
    expect(await agt.json(['rules', 'ls'])).toMatchObject([{ kind: 'host', rule: 'a.test:80' }]);
    expect((await inAuto(agt, [curl('http://a.test')])).results[0]).toContain('hello');
    await agt.ok(['rules', 'rm', 'a.test:80']);
    expect((await inAuto(agt, [curl('http://a.test')])).results[0]).toContain('was refused');
  });

  test('a refused host and a redirect to one fail, and the result says why, also behind a pipe', async () => {
    const { agt, internet } = await online({
      config: '[sandbox]\nhosts = ["good.test"]',
      respond: (_, response) => redirect(response, 'http://bad.test/'),
    });
    const asked = await answering(agt, () => ['deny', 'use the mirror']);
    const { results } = await agt.perform(
      [bash('curl -sL http://good.test 2>&1 | wc -l'), curl('http://bad.test', '-p')],
      AUTO,
    );
    expect(results[0]).toMatch(
      /bad\.test:80 was refused: the person denied it, and said: use the mirror.*\n\[exit code 0\]$/,
    );
    expect(results[1]).toMatch(/403.*the person denied it for this conversation/s);
    expect(hostsOf(asked)).toEqual(['bad.test:80']);
    expect(internet.seen).toEqual(['http://good.test/']);
  });

  test('a program that ignores the proxy reaches nothing, nor does a forged Host header', async () => {
    const { agt, internet } = await online({ config: '[sandbox]\nhosts = ["good.test", "127.0.0.1"]' });
    const { port } = await serve();
    const tried = attempts({
      socket: connects({ port, host: '127.0.0.1' }),
      upstream: `curl -fsS -x http://127.0.0.1:${internet.port} http://good.test`,
      forged: 'curl -fsS -H "Host: bad.test" http://good.test',
      proxied: `curl -fsS --noproxy '' http://127.0.0.1:${port}`,
    });
    expect(succeeded((await inAuto(agt, [tried])).results[0])).toEqual(['proxied']);
    expect(internet.seen).toEqual([]);
  });

  test('network = false means none, whatever is listed', async () => {
    const { agt, internet } = await online({ config: '[sandbox]\nnetwork = false\nhosts = ["a.test"]' });
    const { results } = await inAuto(
      agt,
      [curl('http://a.test'), call('web_fetch', { url: 'http://a.test' })],
      ['--allow-host', 'a.test'],
    );
    expect(results[0]).toContain('there is no network');
    expect(results[1]).toContain('network = false');
    expect(internet.seen).toEqual([]);
  });

  // Another name for this machine, which only a lookup shows to be one.
  const alias = /^127\.0\.0\.1[ \t]+(?!\S*localhost\b)([a-z][\w.-]*)/m.exec(readFileSync('/etc/hosts', 'utf8'))?.[1];
  test('this machine is reached only if it is approved as such', async () => {
    const agt = await useAgt();
    const { port } = await serve();
    const asked = await answering(agt, ({ reason }) => [reason.includes('which is this machine') ? 'deny' : 'approve']);
    const hosts = ['localhost', '0x7f.1', ...(alias ? [alias] : [])];
    const { results } = await agt.perform(
      hosts.map((host) => curl(`http://${host}:${port}`, "--noproxy '' -p")),
      AUTO,
    );
    for (const result of results) expect(result).toContain('(this machine) was refused');
    expect(asked.map(({ input }) => input.host)).toEqual(['localhost', '127.0.0.1', ...(alias ? [alias, alias] : [])]);
  });

  test('a request lapses when its command ends, and outlasts a wait that is cut short', async () => {
    const { agt, internet } = await online();
    const daemon = await agt.connect();
    const closed = new Promise((resolve) => daemon.on('request.closed', resolve));
    await daemon.call('conversation.watch', {});
    const asked = agt.request();
    const after = (event, reply) => async () => (await event) && reply;
    const { results } = await agt.perform(
      [
        bash('curl -fsS http://a.test', { timeout: 0.1 }),
        after(asked, call('read_terminal')),
        call('write_terminal', { input: '\u0003' }),
        after(closed, 'done'),
      ],
      AUTO,
    );
    expect(results[1]).toContain('A connection to a.test waits for the person');
    expect(results[2]).toContain('nobody had answered when the command ended');
    expect(await closed).toMatchObject({ outcome: 'lapsed' });
    expect(internet.seen).toEqual([]);
  });

  test('a shell keeps its way out through a crash of the daemon', async () => {
    const { agt } = await online();
    const { id } = await inAuto(agt, ['kept=yes'], ['--allow-host', 'a.test']);
    await agt.crash('daemon');
    agt.model.script = steps(bash('echo $kept; curl -fsS --retry 5 --retry-connrefused http://a.test'));
    await agt.ok(['send', id, 'again']);
    expect((await agt.log(id)).findLast(({ type }) => type === 'tool_result').text).toMatch(
      /^yes\n.*hello from a.test/s,
    );
  });

  test("a race's check reaches the listed hosts, and asks for no other", async () => {
    const { agt, internet } = await online({ files: { f: '' }, config: '[sandbox]\nhosts = ["a.test"]' });
    const check = 'curl -fsS http://a.test && ! curl -fsS http://b.test';
    await agt.ok(['race', '-m', 'test/a', '-m', 'test/b', ...AUTO, '--check', check, 'go']);
    expect(internet.seen).toEqual(['http://a.test/', 'http://a.test/']);
  });
});
