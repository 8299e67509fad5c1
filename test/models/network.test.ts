import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:https';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { expect, onTestFinished, test } from 'vitest';
import { proxyFor } from '../../daemon/config/proxy.ts';
import { which } from '../support/process.ts';
import { ask, open } from './support/ask.ts';
import { useServer } from './support/server.ts';
import { streamOf } from './support/streams.ts';

const answer = (_, response) => response.end(streamOf('chat', { text: 'hi' }).join(''));
/** With its window known, no listing is asked for. */
const known = { context: 100_000 };
const modelAt = (base_url, env, settings) =>
  open('x/y', { providers: { x: { base_url, retries: 0, ...settings } }, models: { 'x/y': known } }, env);

test('steps share one connection, and one that the server has closed is replaced in silence', async () => {
  const { url, requests } = await useServer((request, response) =>
    requests.length === 3 ? request.socket.destroy() : answer(request, response),
  );
  const model = await modelAt(url);
  for (let step = 0; step < 3; step++) expect(await ask(model)).toMatchObject({ reply: { text: 'hi' }, retries: [] });
  expect(requests.map(({ socket }) => socket === requests[0].socket)).toEqual([true, true, true, false]);
});

test('custom headers, a query, a login and extra_body reach their own provider alone', async () => {
  const { url, requests } = await useServer(answer);
  const config = {
    providers: {
      x: { base_url: `${url.replace('//', '//me:p%40ss@')}/v1?api-version=7`, headers: { 'X-Team': 'blue' } },
      plain: { base_url: url },
    },
    models: { 'x/y': { ...known, extra_body: { temperature: 0, stream_options: { more: true } } }, 'plain/y': known },
  };
  const { exchanges } = await ask(await open('x/y', config));
  await ask(await open('plain/y', config));
  expect(requests[0]).toMatchObject({
    url: '/v1/chat/completions?api-version=7',
    headers: { 'x-team': 'blue', authorization: `Basic ${btoa('me:p@ss')}` },
    body: { temperature: 0, stream_options: { include_usage: true, more: true } },
  });
  expect(exchanges[0]().response.url).toBe(`${url}/v1/chat/completions`);
  expect(JSON.stringify([requests[1].headers, requests[1].body])).not.toMatch(/blue|authorization|temperature/);
});

test("http goes through the caller's proxy", async () => {
  const proxy = await useServer(answer);
  const model = await modelAt('http://model.invalid/v1', { http_proxy: proxy.url.replace('//', '//me:pw@') });
  for (const step of [0, 1]) {
    expect((await ask(model)).reply?.text).toBe('hi');
    expect(proxy.requests[step]).toMatchObject({
      url: 'http://model.invalid/v1/chat/completions',
      headers: { 'proxy-authorization': `Basic ${btoa('me:pw')}` },
    });
  }
});

test.skipIf(!which('openssl'))("https is tunnelled, and trusts the caller's certificates (needs openssl)", async () => {
  const folder = mkdtempSync(join(tmpdir(), 'agt-tls-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const [key, cert] = ['key.pem', 'cert.pem'].map((name) => join(folder, name));
  const options =
    'req -x509 -nodes -newkey rsa:2048 -subj /CN=test -addext subjectAltName=DNS:model.invalid,IP:127.0.0.1';
  execFileSync('openssl', [...options.split(' '), '-keyout', key, '-out', cert], { stdio: 'ignore' });
  const secure = await useServer(answer, createServer({ key: readFileSync(key), cert: readFileSync(cert) }));
  const proxy = await useServer(() => {});
  const tunnels = [];
  proxy.server.on('connect', ({ url }, client) => {
    tunnels.push(url);
    client.write('HTTP/1.1 200 OK\r\n\r\n');
    pipeline(client, connect(secure.port, '127.0.0.1'), client, () => {});
  });

  const trusting = { HTTPS_PROXY: proxy.url, NODE_EXTRA_CA_CERTS: cert };
  expect((await ask(await modelAt('https://model.invalid', trusting))).reply?.text).toBe('hi');
  expect((await ask(await modelAt(`https://127.0.0.1:${secure.port}`, trusting))).reply?.text).toBe('hi');
  expect(tunnels).toEqual(['model.invalid:443']);
  const { error } = await ask(await modelAt('https://model.invalid', { HTTPS_PROXY: proxy.url }));
  expect(error.message).toMatch(/not trusted.*NODE_EXTRA_CA_CERTS/);
});

test('a proxy that never opens the tunnel counts as a stall', async () => {
  const proxy = await useServer(() => {});
  proxy.server.on('connect', (_, client) => onTestFinished(() => client.destroy()));
  const { error } = await ask(
    await modelAt('https://model.invalid', { HTTPS_PROXY: proxy.url }, { stall_timeout: 0.05 }),
  );
  expect(error.message).toMatch(/through the proxy .*nothing arrived/);
});

test.each([
  ['https://api.example.com', {}, 'proxy:1'],
  ['https://api.example.com', { https_proxy: 'lower:2' }, 'lower:2'],
  ['http://api.example.com', {}, undefined],
  ['http://api.example.com', { ALL_PROXY: 'http://all:3' }, 'all:3'],
  ['https://api.example.com', { NO_PROXY: 'other.org, .example.com' }, undefined],
  ['https://api.example.com', { no_proxy: 'example.com:443' }, undefined],
  ['https://api.example.com', { NO_PROXY: 'ample.com' }, 'proxy:1'],
  ['https://api.example.com', { NO_PROXY: '*' }, undefined],
  ['https://localhost', {}, undefined],
])('%s with %j has the proxy %s', (url, env, host) => {
  expect(proxyFor(new URL(url), { HTTPS_PROXY: 'http://proxy:1', ...env })?.host).toBe(host);
});

test('a SOCKS proxy is refused, not bypassed', async () => {
  const { error } = await ask(await modelAt('https://model.invalid', { ALL_PROXY: 'socks5://127.0.0.1:1' }));
  expect(error.message).toMatch(/^ALL_PROXY is not an http or https proxy/);
});
