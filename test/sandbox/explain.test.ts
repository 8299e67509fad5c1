import { expect, test } from 'vitest';
import { likelyCause, maskedFailure } from '../../daemon/sandbox/explain.ts';

const cause = (output, network = false) =>
  likelyCause({ config: { sandbox: { network, hidden: ['~/vault'] } } }, output);

test.each([
  ["fatal: Unable to create '/p/.git/index.lock': Read-only file system", '.git is read-only'],
  ['npm error code EROFS', 'writable'],
  ['curl: (6) Could not resolve host: example.com', 'no network'],
  ['npm error request failed, reason: getaddrinfo EAI_AGAIN', 'no network'],
  ['Cannot connect to the Docker daemon at unix:///var/run/docker.sock.', 'services'],
  ['psql: error: connection to server at "localhost" failed: Connection refused', 'servers started inside'],
  ['sudo: The "no new privileges" flag is set', 'privileges'],
  ['cat: /home/me/vault/a: No such file or directory', 'hidden'],
])('%s', (output, expected) => expect(cause(output)).toContain(expected));

test('an ordinary failure is not blamed on the sandbox', () => {
  const outputs = [
    'cat: a.txt: No such file or directory',
    'FAIL src/run/a.test.ts: expected 1',
    'at usePermission (a.js:1)',
    'InvalidateError: beProfsOr',
    '',
  ];
  expect(outputs.map((output) => cause(output))).toEqual(outputs.map(() => undefined));
  expect(cause('Could not resolve host: example.com', true)).toBeUndefined();
  expect(cause('✘ [ERROR] Could not resolve "./missing"')).toBeUndefined();
});

test('a failure is seen behind a pipe that hides its exit code, and only there', () => {
  const complaint = 'npm error request failed, reason: getaddrinfo EAI_AGAIN';
  expect(cause(maskedFailure('npm install 2>&1 | tail', `a\n${complaint}\nb`))).toContain('no network');
  expect(maskedFailure('cat npm.log', complaint)).toBe('');
  expect(maskedFailure('grep EAI_AGAIN npm.log | head', complaint)).toBe('');
  expect(maskedFailure('npm test | tail', 'ok: retries on ECONNREFUSED')).toBe('');
});
