import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { answering, hostsOf, redirect, useInternet } from '../sandbox/internet.ts';
import { serve } from '../sandbox/support.ts';
import { KEY, useAgt } from '../support/agt.ts';
import { call } from '../support/model.ts';

const fetching = (url, rest) => call('web_fetch', { url, ...rest });
const PARAGRAPH = `<p>${'Widgets are configured in a file, which the tool reads as it starts. '.repeat(8)}</p>`;
const lines = Array.from({ length: 5000 }, (_, at) => `line ${at}`).join('\n');

const pages = {
  '/article': [
    'text/html',
    `<html><head><title>Widgets</title><script>track()</script></head><body><nav><a href="/">Menu</a></nav><article><h2>Set-up</h2>${PARAGRAPH.repeat(3)}<pre><code class="language-sh">make &amp;&amp; run</code></pre><p>See <a href="ref#a">the reference</a> for every one of the options.</p></article></body></html>`,
  ],
  '/index': ['text/html', '<!doctype html><title>All</title><ul><li><a href="/a">A</a></ul>'],
  '/latin': ['text/html', Buffer.from('<meta charset="iso-8859-1"><p>café', 'latin1')],
  '/json': ['application/json; charset=utf-8', `{"key":"${KEY}"}`],
  '/long': ['text/plain', lines],
  '/image': ['image/png', 'x'],
  '/bomb': ['text/plain', gzipSync(Buffer.alloc(100e6, 'a\n')), { 'content-encoding': 'gzip' }],
};

async function online(options) {
  const internet = await useInternet((url, response) => {
    const [type, body, headers] = pages[url.pathname] ?? [];
    if (url.pathname === '/to') redirect(response, url.search.slice(1) || '/to');
    else response.writeHead(type ? 200 : 404, { 'content-type': type ?? 'text/plain', ...headers }).end(body ?? 'Gone');
  });
  return { internet, agt: await useAgt({ env: internet.env, ...options }) };
}

test('a page comes as Markdown, and other text as it is', async () => {
  const { agt } = await online();
  const paths = ['article', 'index', 'latin', 'json', 'image', 'missing'];
  const { results } = await agt.perform(
    paths.map((path) => fetching(`http://docs.test/${path}`, { prompt: 'Summarise' })),
  );
  expect(results[0]).toMatch(
    /^# Widgets\n\n## Set-up\n.*```sh\nmake && run\n```.*\[the reference\]\(http:\/\/docs.test\/ref#a\)/s,
  );
  expect(results[0]).not.toMatch(/Menu|track/);
  expect(results.slice(1)).toEqual([
    '# All\n\n* [A](http://docs.test/a)',
    'café',
    expect.not.stringContaining(KEY),
    expect.stringContaining('is image/png, not text'),
    'Error: http://docs.test/missing answered with status 404.\nGone',
  ]);
});

test('a long page is read in pages from one download, and size and redirects are bounded', async () => {
  const { agt, internet } = await online();
  const url = 'http://docs.test/long';
  const readOn = ({ body }) => fetching(url, { offset: /continue with offset (\d+)/.exec(JSON.stringify(body))[1] });
  const { results } = await agt.perform([
    fetching(url),
    readOn,
    fetching('http://docs.test/bomb', { offset: 4_990_000 }),
    fetching('http://docs.test/to'),
    fetching('http://docs.test/to?file:///etc/passwd'),
  ]);
  expect(results[0].replace(/\[characters.*/, '') + results[1]).toBe(lines);
  expect(internet.seen.filter((each) => each === url)).toHaveLength(1);
  expect(results[2]).toMatch(/a\n\[The page was cut at 5 MB\.\]$/);
  expect(results[3]).toContain('redirects more than 10 times');
  expect(results[4]).toContain('Only http and https');
});

test('each host needs leave, also after a redirect', async () => {
  const { agt, internet } = await online();
  const { port } = await serve();
  const asked = await answering(agt, ({ input }) => [input.host === 'docs.test' ? 'approve' : 'deny']);
  const targets = ['/latin', 'http://bad.test/', `http://127.0.0.1:${port}/`];
  const { results } = await agt.perform(
    targets.map((target) => fetching(`http://docs.test/to?${target}`)),
    ['--mode', 'ask'],
  );
  expect(results).toEqual([
    '[Redirected to http://docs.test/latin]\ncafé',
    expect.stringContaining('bad.test:80 was refused'),
    expect.stringContaining('(this machine) was refused'),
  ]);
  expect(hostsOf(asked)).toEqual(['docs.test:80', 'bad.test:80', `127.0.0.1:${port}`]);
  expect(asked[0]).toMatchObject({ tool: 'network', reason: expect.stringContaining('http://docs.test/to?/latin') });
  expect(internet.seen.join()).not.toContain(',http://bad.test');
});

test.each(['read-only', 'plan'])('%s mode reaches only what is listed', async (mode) => {
  const agt = await useAgt();
  const [listed, other] = await Promise.all([serve(), serve()]);
  const fetches = [listed, other].map(({ port }) => fetching(`http://localhost:${port}`));
  const { results } = await agt.perform(fetches, ['--mode', mode, '--allow-host', `localhost:${listed.port}`]);
  expect(results).toEqual(['from outside', expect.stringContaining('reaches only the hosts that are listed')]);
});
