import { expect, test } from 'vitest';
import { hasPlaceholder, placeholder, redactor, redactorOf } from '../../daemon/core/redact.ts';
import { looksSecret } from '../../daemon/core/secret-values.ts';
import { secretsInFile } from '../../daemon/secrets/scan.ts';

test.each([
  ['GITHUB_TOKEN', 'ghp_0123456789abcdef'],
  ['PGPASSWORD', 'correct horse'],
  ['npm_config__authToken', 'npm_0123456789'],
  ['AWS_SECRET_ACCESS_KEY', '/JalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY'],
  ['DB_PASSWORD', 'correct_horse'],
  ['ENCRYPTION_KEY', 'my-pass-phrase'],
  ['MAPS_KEY', 'xKqRbTzWmNpLvYcD'],
  ['MAPS_KEY', 'pk_abcdefghijklmnopqrstuvwx'],
  ['STRIPE_KEY', 'sk_live_$&(a+)+'],
  ['SLACK_WEBHOOK_URL', 'https://hooks.example.com/T0/B0/abc'],
])('%s is a secret', (name, value) => {
  expect(looksSecret(name, value)).toBe(true);
  expect(redactor([], { [name]: value })(`a ${value} b ${value}`)).toBe(`a ${placeholder} b ${placeholder}`);
});

test.each([
  ['SSH_AUTH_SOCK', '/tmp/ssh-abc/agent.1'],
  ['PWD', '/home/me/project'],
  ['GOOGLE_APPLICATION_CREDENTIALS', '/home/me/key.json'],
  ['GIT_AUTHOR_NAME', 'Some Author'],
  ['TOKENIZERS_PARALLELISM', 'false-ish-1'],
  ['KEYBOARD_LAYOUT', 'us-international'],
  ['STRIPE_PUBLISHABLE_KEY', 'pk_live_0123456789'],
  ['AUTH_URL', 'https://login.example.com:8443/a@b'],
  ['API_TOKEN', ''],
])('%s is not', (name, value) => {
  expect(looksSecret(name, value)).toBe(false);
  expect(redactor([], { [name]: value })(`a ${value}`)).toBe(`a ${value}`);
});

test('a secret that is an ordinary word is not stored, and not replaced either', () => {
  const env = { DB_PASSWORD: 'postgres', USE_AUTH: '1', API_KEY: 'test' };
  expect(looksSecret('DB_PASSWORD', 'postgres')).toBe(true);
  expect(redactor(['ollama', ''], env)('1 test of postgres and ollama')).toBe('1 test of postgres and ollama');
});

test.each([
  ['SORT_KEY', 'created_at'],
  ['PARTITION_KEY', 'userProfileId'],
  ['CACHE_KEY', 'app.user-profile'],
  ['PRIMARY_KEY', 'ORDER_NUMBER'],
  ['GROUP_KEY', 'address_line_1'],
  ['TOKEN_FIELD', 'access_token'],
])('%s=%s is an identifier, and is not replaced', (name, value) => {
  expect(redactor([], { [name]: value })(`sort("${value}")`)).toBe(`sort("${value}")`);
});

test('of a URL only the password goes', () => {
  const DATABASE_URL = 'postgres://app:s3cr3t-pass@db:5432/app';
  expect(redactor([], { DATABASE_URL })(DATABASE_URL)).toBe(`postgres://app:${placeholder}@db:5432/app`);
});

test.each([
  'https://TOKEN@github.com/a/b.git',
  'https://TOKEN:x-oauth-basic@github.com/a/b.git',
  'origin\thttp://oauth2:TOKEN@gitlab.example.com/a/b (fetch)',
])('a token that no variable holds goes from %s', (text) => {
  expect(redactor([], {})(text.replace('TOKEN', 'glpat-a1B2c3D4e5F6g7H8i9J0'))).toBe(
    text.replace('TOKEN', placeholder),
  );
});

test.each([
  'https://user:password@example.com',
  'https://x-access-token:${GITHUB_TOKEN_FOR_STEP_2}@github.com',
  'https://ghp_xxxxxxxxxxxxxxxxxxxxxxxx@github.com',
  'https://cdn.example.com/npm/a-package-with-a-long-name-2@1.0.0',
])('%s stays', (text) => {
  expect(redactor([], {})(text)).toBe(text);
});

test('a secret is found inside another, in JSON, in a URL and line by line', () => {
  const SIGNING_KEY = '-----BEGIN KEY-----\nAAAA1111BBBB2222CCCC3333\n-----END KEY-----';
  const redact = redactor(['sk-0123456\n', 'sk-0123456-long'], { SIGNING_KEY, A_TOKEN: 'a"b+c/d=e1' });
  const spelled = ['sk-0123456', 'sk-0123456-long', 'a\\"b+c/d=e1', 'a%22b%2Bc%2Fd%3De1', 'AAAA1111BBBB2222CCCC3333'];
  expect(spelled.map(redact)).toEqual(spelled.map(() => placeholder));
  expect([redact(SIGNING_KEY), '[REDACTED]'].map(hasPlaceholder)).toEqual([true, false]);
});

test('a secret is found where a screen wraps it, and at any length', () => {
  const [A_TOKEN, B_TOKEN] = ['tok.(0123456789)', 'Ab1'.repeat(40_000)];
  const redact = redactor([], { A_TOKEN, B_TOKEN });
  expect(redact(`a=tok.(01\n23456789)\nb=${B_TOKEN}`)).toBe(`a=${placeholder}\nb=${placeholder}`);
});

test('a secret that is learnt later is replaced from then on', () => {
  const redact = redactor([], {});
  redact.learn({ NEW_TOKEN: 'fresh-0123456789', GONE_TOKEN: null, COLOUR: 'light-blue-1' });
  expect(redact('fresh-0123456789 light-blue-1')).toBe(`${placeholder} light-blue-1`);
});

test.each([
  '  POSTGRES_PASSWORD: VALUE',
  'password: VALUE # production',
  '{"Default":"Server=x;Password=VALUE;"}',
  "define( 'DB_PASSWORD', 'VALUE' );",
  '{"env":{"API_KEY":"VALUE"}}',
  '"{\\"apiKey\\": \\"VALUE\\"}"',
  "'client_secret' => 'VALUE',",
  'const authToken: string = `VALUE`;',
  'os.environ["A_TOKEN"] = "VALUE"',
  'set -gx Y_TOKEN VALUE',
  '<password>VALUE</password>',
  '<add key="ApiKey" value="VALUE"/>',
  '- name: DB_PASSWORD\n  value: VALUE',
  'SENTRY_DSN=https://VALUE@sentry.test/1',
])('a generated value goes from %s', (text) => {
  for (const value of ['q7Hd2x9Lw4Zp8Rt1', '9f86d081884c7d659a2feaa0c55ad015'])
    expect(redactor([], {})(text.replace('VALUE', value))).toBe(text.replace('VALUE', placeholder));
});

test.each([
  'password: oauth2ClientSecretBase64,',
  'token = sha256Base64V2Digest(body)',
  'secret: "${S3B4CKUP2024_SECRET}"',
  '"js-tokens": "sha512-q7Hd2x9Lw4Zp8Rt1q7Hd2x9Lw4Zp8Rt1"',
  '"nextPageToken": "q7Hd2x9Lw4Zp8Rt1"',
  '    AWS_SECRET_ACCESS_KEY=s3_secret',
  'GPG_KEY=7169605F62C751356D054A26A821E680E5FA6305',
])('%s is no secret', (text) => {
  expect(redactor([], { GPG_KEY: '7169605F62C751356D054A26A821E680E5FA6305' })(text)).toBe(text);
});

test('the escape of a quote after a token stays', () => {
  const config = JSON.stringify({ command: 'curl -H "Authorization: Bearer q7Hd2x9Lw4Zp8Rt1" a.test' });
  const redact = redactorOf(secretsInFile('settings.json', Buffer.from(config), 'config'));
  expect(redact(config)).toBe(config.replace('q7Hd2x9Lw4Zp8Rt1', placeholder));
});
