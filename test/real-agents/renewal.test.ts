// Real agents with a login that has expired, against a server that takes each refresh token once.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { sendJson, useServer } from '../models/support/server.ts';
import { withRealAgents } from './support.ts';

/** Long enough for every contestant to want a renewal while the first is under way. */
const RENEWAL_MS = 2500;

const jwt = (claims) =>
  ['{"alg":"none"}', JSON.stringify(claims), 'x'].map((part) => Buffer.from(part).toString('base64url')).join('.');
const identity = jwt({ 'https://api.openai.com/auth': { chatgpt_account_id: 'a', chatgpt_plan_type: 'plus' } });

const logins = {
  claude: {
    host: 'platform.claude.com',
    file: '.claude/.credentials.json',
    expired: {
      claudeAiOauth: { accessToken: 'access-0', refreshToken: 'refresh-0', expiresAt: 1, scopes: ['user:inference'] },
    },
    renewal: { access_token: 'access-1', expires_in: 3600, scope: 'user:inference' },
  },
  codex: {
    host: 'auth.openai.com',
    file: '.codex/auth.json',
    expired: {
      auth_mode: 'chatgpt',
      tokens: { id_token: identity, access_token: jwt({ exp: 1 }), refresh_token: 'refresh-0', account_id: 'a' },
      last_refresh: '2020-01-01T00:00:00Z',
    },
    renewal: { id_token: identity, access_token: jwt({ exp: 2 ** 32 }) },
  },
};

/** A proxy that answers for `host` itself, and the variables that make an agent use and trust it. */
async function useTokenServer(host, renewal) {
  // Not in /tmp, which a sandbox does not see.
  const folder = mkdtempSync('/var/tmp/agt-tls-');
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const make = (name, more) =>
    execFileSync(
      'openssl',
      `req -x509 -newkey rsa:2048 -nodes -subj /CN=${name} -keyout ${name}.key -out ${name}.pem ${more}`
        .trim()
        .split(' '),
      { cwd: folder, stdio: 'ignore' },
    );
  make('ca', '');
  make('host', `-CA ca.pem -CAkey ca.key -addext subjectAltName=DNS:${host} -addext basicConstraints=CA:FALSE`);
  const spent = [];
  const answer = async ({ body }, response) => {
    if (!body?.refresh_token) return sendJson(response, 404, {});
    const isSpent = spent.includes(body.refresh_token);
    spent.push(body.refresh_token);
    await sleep(RENEWAL_MS);
    if (isSpent) return sendJson(response, 400, { error: 'invalid_grant' });
    sendJson(response, 200, { ...renewal, refresh_token: 'refresh-1' });
  };
  const [key, cert] = ['key', 'pem'].map((type) => readFileSync(`${folder}/host.${type}`));
  const tls = await useServer(answer, createServer({ key, cert }));
  const proxy = await useServer(() => {});
  proxy.server.on('connect', ({ url }, socket) => {
    socket.on('error', () => {});
    if (url !== `${host}:443`) return socket.end('HTTP/1.1 502 No\r\n\r\n');
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    tls.server.emit('connection', socket);
  });
  const ca = `${folder}/ca.pem`;
  return { spent, env: { HTTPS_PROXY: proxy.url, NODE_EXTRA_CA_CERTS: ca, CODEX_CA_CERTIFICATE: ca } };
}

test.each(Object.keys(logins))(
  'contestants of %s spend one refresh token once, and the person gets the next',
  async (name) => {
    const { host, file, expired, renewal } = logins[name];
    const { spent, env } = await useTokenServer(host, renewal);
    const agt = await withRealAgents();
    const config = agt
      .read('../home/.codex/config.toml')
      .replace('env_key = "OPENAI_API_KEY"', 'requires_openai_auth = true');
    agt.write({
      [`../home/${file}`]: JSON.stringify(expired),
      '../home/.codex/config.toml': `chatgpt_base_url = "${agt.server.url}/codex/backend"\n${config}`,
    });
    Object.assign(agt.env, env, { ANTHROPIC_API_KEY: undefined, OPENAI_API_KEY: undefined });
    const flags = ['-m', `agent/${name}`, '--mode', 'auto', '--on-request', 'deny', '--allow-host', host];
    const answers = await Promise.all([1, 2, 3].map(() => agt.ok(['run', '--copy', ...flags, 'go'])));
    expect(answers).toEqual(Array(3).fill(expect.stringMatching(/All done\.$/)));
    expect(spent).toEqual(['refresh-0']);
    expect(agt.read(`../home/${file}`)).toContain('refresh-1');
  },
);
