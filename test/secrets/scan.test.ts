import { expect, test } from 'vitest';
import { mask, placeholder, redactorOf } from '../../daemon/core/redact.ts';
import { secretFilesAmong } from '../../daemon/core/secret-files.ts';
import { secretsInGitOutput } from '../../daemon/secrets/history.ts';
import { Scan, secretsInFile } from '../../daemon/secrets/scan.ts';

const redactorFor = (name, content, kind = 'secrets') => redactorOf(secretsInFile(name, Buffer.from(content), kind));
const base64 = (text) => Buffer.from(text).toString('base64');

// It has no digit and no random looks, so only its name or its place can give it away.
const WORDS = 'Plum-Orchard!';
const RANDOM = 'q7Lm2Xv9Rb4Tz8Wd';
const LINE = RANDOM.repeat(4);

test("a password that is also the database's or a package's name is hidden only beside its own name", () => {
  const env = Buffer.from(
    `DB_USER=book_shop\nDB_PASSWORD=book_shop\nADMIN_PASSWORD=book_club\nREPUBLIC_KEY=${RANDOM}\n`,
  );
  const redact = redactorOf(secretsInFile('.env', env, 'secrets', ['book_club']));
  expect(redact(`import book_shop, book_club; DB_PASSWORD=book_shop ${RANDOM}`)).toBe(
    `import book_shop, book_club; DB_PASSWORD=${placeholder} ${placeholder}`,
  );
});

test.each([
  ['.env', `DB_PASSWORD=${WORDS}`],
  ['.env', `export DB_PASSWORD="${WORDS}" # ours\r\nPORT=1\r\n`],
  ['.env', `\ufeffDB_PASSWORD = '${WORDS}'\n`],
  ['.env', `# DB_PASSWORD=${WORDS}\n`],
  ['.env', `DATABASE_URL=postgres://app:${WORDS}@db/app\n`],
  ['.env', `DATABASE_URL=postgres://app:Plum%2DOrchard%21@db/app\n`],
  ['.env', `SQL="Server=db;User Id=sa;Password=${WORDS};"\n`],
  ['.env', Buffer.from(`\ufeffA=1\r\nDB_PASSWORD=${WORDS}\r\n`, 'utf16le')],
  ['.env', Buffer.from(`# café crème\nDB_PASSWORD=${WORDS}\n`, 'latin1')],
  ['.env', `BROKEN="no end\nDB_PASSWORD="${WORDS}"\n`],
  ['.env', `SECRET_DB=${WORDS}\n`],
  ['secrets.yaml', `stripe: ${WORDS}\n`],
  ['prod.tfvars', `api_keys = ["other-one", "${WORDS}"]\n`],
  ['.envrc', `use flake\nexport API_TOKEN=${WORDS}\n`],
  ['secrets.json', `{"db":{"user":"app","password":"${WORDS}"}}`],
  ['secrets.json', `{"apiKeys":["Plum\\u002dOrchard!"]}`],
  ['secrets.json', `{"a": 1 "clientSecret": "${WORDS}", }}`],
  ['secrets.yaml', `db:\n  user: app\n  password: ${WORDS}\n`],
  ['secrets.yaml', `password: |\n  ${WORDS}\nport: 1\n`],
  ['secrets.yaml', `tokens:\n- ${WORDS}\n`],
  ['secrets.yaml', `db: { user: app, password: "${WORDS}" }\n`],
  ['secrets.yaml', `kind: Secret\ndata:\n  password: ${base64(WORDS)}\n`],
  ['secrets.toml', `[db]\npassword = """\n${WORDS}"""\n`],
  ['credentials', `[default]\naws_secret_access_key = ${WORDS}\n`],
  ['.npmrc', `//registry.example.test/:_authToken=${WORDS}\n`],
  ['.npmrc', `_auth=${base64(`me:${WORDS}`)}\n`],
  ['.netrc', `machine example.test login me password ${WORDS}\n`],
  ['.pgpass', `db:5432:*:app:${WORDS}\n`],
  ['secrets.xml', `<db><password>${WORDS}</password></db>\n`],
  ['master.key', `${WORDS}\n`],
])('a password is learnt from %s: %j', (name, content) => {
  expect(redactorFor(name, content)(`it is ${WORDS}, then`)).toBe(`it is ${placeholder}, then`);
});

test.each([
  `MAPS=${RANDOM}`,
  `RPC_URL=https://node.example.test/v3/${RANDOM}`,
  `# the old one was ${RANDOM}`,
  `PORT=1 # ${RANDOM}`,
])('a generated value is learnt under any name: %j', (content) => {
  expect(redactorFor('.env', content)(`(${RANDOM})`)).toBe(`(${placeholder})`);
});

test.each(['\n', '\\n'])('each line of a key is learnt, with %j between them', (end) => {
  const redact = redactorFor('.env', `SIGNING_KEY="${['-----BEGIN KEY-----', LINE, '-----END KEY-----'].join(end)}"`);
  expect(redact(`7: ${LINE}`)).toBe(`7: ${placeholder}`);
});

test.each([
  `[remote "origin"]\n\turl = https://me:${WORDS}@git.example.test/a.git`,
  `[url "https://me:${WORDS}@git.example.test/"]\n\tinsteadOf = https://git.example.test/`,
  `[http]\n\textraheader = AUTHORIZATION: basic ${base64(`x-access-token:${WORDS}`)}`,
  `[http]\n\textraHeader = "PRIVATE-TOKEN: ${WORDS}"`,
  `[http]\n\textraHeader = X-Custom: ${WORDS}`,
  `[http]\n\tproxy = me:${WORDS}@proxy.test:8080`,
  `[sendemail]\n\tsmtpPass = ${WORDS}`,
  `[credential]\n\thelper = "!f() { echo password=${WORDS}; }; f"`,
])("a credential is learnt from git's config: %j", (content) => {
  expect(redactorFor('config', content, 'config')(`it is ${WORDS}`)).toBe(`it is ${placeholder}`);
});

test("the rest of git's config stays", () => {
  const config = `[user]\n\tname = A. Person\n\tsigningkey = 3AA5C34371567BD2\n[remote "origin"]\n\turl = ssh://git@git.example.test/a.git\n[credential]\n\thelper = store\n`;
  expect(redactorFor('config', config, 'config')(config)).toBe(config);
});

test('a short password goes only where it follows its name', () => {
  const redact = redactorFor('.env', 'DB_PASSWORD=tiger\nREDIS_URL=redis://me:lion@cache\n');
  expect(redact(`.env:1:DB_PASSWORD=tiger { DB_PASSWORD: 'tiger' } redis://me:lion@cache`)).not.toMatch(/tiger|lion/);
  expect(redact('a tiger and a lion')).toBe('a tiger and a lion');
});

test("a short or weak password in git's config goes too", () => {
  const config =
    '[remote "a"]\n\turl = https://me:secret@a.test/\n[http]\n\textraHeader = Authorization: Bearer tiger\n';
  expect(redactorFor('config', config, 'config')(`${config}a secret tiger`)).toBe(
    `${config.replace(/secret|tiger/g, placeholder)}a secret tiger`,
  );
});

test("of a shell's rc file only literal secrets are learnt", () => {
  const rc = `export A_TOKEN=$(cat ~/a)\nalias key='ssh-add -l'\nlocal token=$1\nSSH_KEY=$HOME/.ssh/id\n`;
  expect(secretsInFile('.bashrc', Buffer.from(rc), 'config')).toEqual([]);
});

test.each([
  ['secrets.json', '{"db":"swordfish","smtp":"Blue.Horse.42","user":"app"}', ['swordfish', 'Blue.Horse.42']],
  ['secrets.yaml', 'apiVersion: v1\nenv:\n- name: DB_PASSWORD\n  value: opensesame\n', ['opensesame']],
  ['.env', 'DBPASS=sunshine\nMYSQLPWD=moonlight\nSIGNING=kfj29.dk2Lq\n', ['sunshine', 'moonlight', 'dk2Lq']],
  ['.env', `DB=postgres://app:Xk9/pQ2v+Lm@db/app\nPUBLIC_API_SECRET=${RANDOM}\n`, ['Xk9', 'pQ2v', RANDOM]],
])('a password that looks like a word, a host or a path is masked in %s: %j', (name, content, secrets) => {
  for (const shown of [mask(content, new Scan(name, content).spans), redactorFor(name, content)(content)])
    expect(secrets.filter((secret) => shown.includes(secret))).toEqual([]);
});

test('keys that are no secrets stay in code', () => {
  const code = 'CACHE_KEY="user:%d:v2"\nSSH_KEY=id_ed25519\ncache.get(app_v2_cache)\nhttp://host:8080/a@b\n';
  expect(redactorFor('.env', 'CACHE_KEY=app_v2_cache\nCDN=http://host:8080/a@b\n')(code)).toBe(code);
});

const ORDINARY = `# Settings: see the manual
NODE_ENV=development
PORT=3000
APP_NAME="Corner Shop"
AWS_REGION=ap-southeast-1
MODEL=claude-sonnet-4-5-20250929
API_URL=https://api.example.test/v2
UPLOADS=./var/uploads
TOKEN_EXPIRES_IN=30d
MAX_TOKENS=4096
USE_AUTH=true
API_TOKEN=\${OTHER_TOKEN}
EMPTY_SECRET=
NEXT_PUBLIC_KEY=pk_${RANDOM}
`;

test('ordinary values are neither learnt nor masked', () => {
  const { secrets, spans, isUnderstood } = new Scan('.env', ORDINARY);
  expect({ secrets, shown: mask(ORDINARY, spans), isUnderstood }).toEqual({
    secrets: [],
    shown: ORDINARY,
    isUnderstood: true,
  });
});

test('a stand-in is masked in its file, and left alone in code', () => {
  const text = 'DB_PASSWORD=postgres\nAPI_KEY=your-api-key-here\nJWT_SECRET=test-secret\n';
  const { secrets, spans } = new Scan('.env', text);
  expect(secrets).toEqual([]);
  expect(mask(text, spans)).toBe(text.replace(/=.*/g, `=${placeholder}`));
});

test('a certificate is public, and a key file cannot be masked', () => {
  const block = (kind) => `-----BEGIN ${kind}-----\n${LINE}\n-----END ${kind}-----\n`;
  expect(new Scan('ca.pem', block('CERTIFICATE'))).toMatchObject({ secrets: [], isUnderstood: true });
  expect(new Scan('app.key', `${base64(`${RANDOM}a`)}\n`).isUnderstood).toBe(false);
  expect(new Scan('key.pem', block('PRIVATE KEY')).isUnderstood).toBe(false);
});

// Joined here, so that no scanner takes this file for a leak.
test.each([
  ['ghp', `_${RANDOM}${RANDOM}a1B2`],
  ['AKIA', 'Q7LM2XV9RB4TZ8WD'],
  ['xoxb', `-1234567890-${RANDOM}`],
  ['sk_live', `_${RANDOM}${RANDOM}`],
  ['glpat', `-${RANDOM}a1B2`],
])('a token that begins %s is found without being learnt', (start, rest) => {
  expect(redactorOf([])(`token = "${start}${rest}"; // secretlint-disable-line`)).toBe(
    `token = "${placeholder}"; // secretlint-disable-line`,
  );
});

test.each([
  ['aws_secret_access_key = VALUE', `${RANDOM}/${RANDOM}+a1B2c3`],
  ['-SESSION_SECRET=VALUE', RANDOM],
  ['amqp://app:VALUE@queue', RANDOM],
  [`-----BEGIN PRIVATE ${'KEY'}-----\nVALUE`, `${LINE}\n${LINE}`],
])('a secret is found by its setting: %j', (text, value) => {
  expect(redactorOf([])(text.replace('VALUE', value))).toBe(text.replace('VALUE', placeholder));
});

test.each([
  'const API_TOKEN = process.env.API_TOKEN_V2_2024;',
  `GITHUB_TOKEN=ghp_${'x'.repeat(36)}`,
  'SLACK_TOKEN=xoxb-your-bot-token',
  'postgres://app:app_password@localhost/app',
  'commit 6a873b2f0c1d4e5a9b7c8d2e3f4a5b6c7d8e9f01',
  'from transformers import hf_hub_download_with_retries_v2',
])('code stays: %s', (text) => {
  expect(redactorOf([])(text)).toBe(text);
});

test('a known secret is found in base64, wherever it begins', () => {
  const redact = redactorFor('.env', `API_TOKEN=${RANDOM}`);
  for (const before of ['', 'a', 'ab']) expect(redact(base64(`${before}${RANDOM}\n`))).toContain(placeholder);
});

test.each([
  ['.mcp.json', JSON.stringify({ args: ['-y', 'server', '--api-key', WORDS] })],
  ['.mcp.json', JSON.stringify({ args: ['--access-token', WORDS, '--port', '1'] }, null, 2)],
  ['config.toml', `command = ['server', '--client-secret', '${WORDS}']`],
  ['.yarnrc.yml', `args:\n  - --password\n  - ${WORDS}\n`],
  ['.bashrc', `alias db='client --password "${WORDS}" -v'`],
])("an option's value is learnt from %s: %j", (name, content) => {
  expect(redactorFor(name, content, 'config')(`it is ${WORDS}`)).toBe(`it is ${placeholder}`);
});

test.each([
  ['command = ["server", "--api-key", "VALUE"]', RANDOM],
  ['node server.js --token VALUE --port 1', RANDOM],
  ['SMTP_PASS=VALUE', 'Winter2026!'],
  ['old.txt:3:export DB_PASSWORD="VALUE" # ours', WORDS],
])('a secret is found in a file of any name: %j', (text, value) => {
  expect(redactorOf([])(text.replace('VALUE', value))).toBe(text.replace('VALUE', placeholder));
});

test('options and lines that only speak of secrets stay', () => {
  const text = `a --token-file t0k3n5f1le --api-key $KEY --no-auth server2go.js --key created_at --token --verbose
DB_PASSWORD=$1\nAPI_TOKEN=your-token-here\nSORT_KEY=address_line1\nSSH_KEY=/home/me2/id\n`;
  expect(redactorFor('.bashrc', text, 'config')(text)).toBe(text);
});

test.each([`/${RANDOM}`, '/q7L/m2Xv+9Rb4Tz8A==', '/x8kq2lm9zp4vb7nt', '/qLmXvRRbTzWdKKpa'])(
  'the key %s is no path',
  (key) => expect(redactorFor('.env', `C_SECRET=${key}`)(`(${key})`)).toBe(`(${placeholder})`),
);

test.each(['/run/secrets/db', '/Users/Ann/keys2', '/MyApp/signingKey', '/tmp/tmpA3x9Kq2b', '/v1/oauth2/token'])(
  'the path %s is no key',
  (path) => expect(new Scan('.env', `C_SECRET=${path}`).spans).toEqual([]),
);

test('a copy of .env that lost its dot is a secret file', () => {
  const copies = ['env.backup', 'a/env_old', 'env.bak2', 'dotenv.orig', 'env.local.bak', 'env-20260102'];
  expect(secretFilesAmong([...copies, 'env', 'env.ts', 'env.local.ts', 'env.example'])).toEqual(copies);
});

test.each([
  ['  DB_PASSWORD: Oth3r!pass', 'Oth3r!pass'],
  ['password: Tr0ub4dor&3', 'Tr0ub4dor&3'],
  ['spring.datasource.password=Winter2024!', 'Winter2024!'],
  ['"Server=db;Password=Pr0d!Sql9;"', 'Pr0d!Sql9'],
  ["login({ password: 'Secret123!', pwd: form2.value!, passwd: password2 })", undefined],
])('a chosen password goes where no code could have it: %s', (text, secret) => {
  expect(redactorOf([])(text)).toBe(secret ? text.replace(secret, placeholder) : text);
});

test("a secret file's earlier values are learnt from git's output", () => {
  const patch = (path, lines) =>
    `diff --git a/${path} b/${path}\nindex 1..2 100644\n--- a/${path}\n+++ /dev/null\n@@ -1,2 +0,0 @@\n${lines}\n`;
  const log = `git log -p\n${patch('.env.production', `-MAIL=${RANDOM}\n-NODE_ENV=production`)}${patch('a.js', '-ID=z7Y6x5W4v3U2t1S0')}`;
  expect(redactorOf(secretsInGitOutput(log))(log)).toBe(log.replace(RANDOM, placeholder));
  const shown = `git show HEAD~1:config/.env\nMAIL=${RANDOM}\n`;
  expect(redactorOf(secretsInGitOutput(shown))(shown)).toBe(shown.replace(RANDOM, placeholder));
});
