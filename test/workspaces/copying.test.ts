import {
  chmodSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  readlinkSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { copyFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { copyDirectory } from '../../daemon/workspaces/plumbing/copying.ts';

// Root can read anything, and filling a disk needs a mount, so the system's refusals are scripted.
vi.mock('node:fs/promises', async (original) => {
  const real = await original();
  return { ...real, copyFile: vi.fn(real.copyFile) };
});
const refuseWith = (code) => copyFile.mockRejectedValueOnce(Object.assign(new Error(`${code}: refused`), { code }));

/** A project with one file, of which `cp` writes a part before it fails with `complaint`. */
function failingCopy(complaint) {
  const root = mkdtempSync(join(tmpdir(), 'agt-copy-'));
  const [from, to] = [join(root, 'from'), join(root, 'to')];
  mkdirSync(join(from, 'src'), { recursive: true });
  writeFileSync(join(from, 'src/a'), 'whole');
  symlinkSync('src/a', join(from, 'link'));
  writeFileSync(
    join(root, 'cp'),
    `#!/bin/sh\nmkdir ${to}/src; printf wh >${to}/src/a; echo "${complaint}" >&2; exit 1\n`,
  );
  chmodSync(join(root, 'cp'), 0o755);
  vi.stubEnv('PATH', `${root}:${process.env.PATH}`);
  onTestFinished(() => {
    vi.unstubAllEnvs();
    rmSync(root, { recursive: true });
  });
  return { from, to, copy: () => copyDirectory(from, to, { reflinks: 'auto' }) };
}

test('what cp left undone is finished, whatever it said', async () => {
  const { to, copy } = failingCopy('cp: Datei oder Verzeichnis nicht gefunden');
  expect(await copy()).toEqual([]);
  expect(readFileSync(join(to, 'src/a'), 'utf8')).toBe('whole');
  expect(readlinkSync(join(to, 'link'))).toBe('src/a');
});

test("a full disk fails the copy, also when a file's name reads like a harmless error", async () => {
  const { copy } = failingCopy("cp: error writing 'Permission denied.txt': No space left on device");
  refuseWith('ENOSPC');
  await expect(copy()).rejects.toThrow('ENOSPC');
});

test.each([
  ['EACCES', ['src/a']],
  ['ENOENT', []],
])('after %s, the unreadable files are %j', async (code, names) => {
  const { from, copy } = failingCopy('');
  refuseWith(code);
  expect(await copy()).toEqual(names.map((name) => join(from, name)));
});
