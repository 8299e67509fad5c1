import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, relative } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { SecretTree } from '../../daemon/secrets/tree.ts';

test('follows secret files as they are made, moved and deleted', async () => {
  const root = mkdtempSync(join(tmpdir(), 'agt-tree-'));
  const tree = new SecretTree(root);
  onTestFinished(() => {
    tree.close();
    rmSync(root, { recursive: true });
  });
  const after = async (command) => {
    execFileSync('sh', ['-ec', command], { cwd: root });
    return (await tree.find()).files.map((path) => relative(root, path));
  };

  expect(await after('mkdir -p a/b node_modules/x; touch a/b/.env a/main.c node_modules/x/.env')).toEqual(['a/b/.env']);
  expect(await after('touch a/.npmrc')).toEqual(['a/.npmrc', 'a/b/.env']);
  expect(await after('mv a c; mkdir -p a/b')).toEqual(['c/.npmrc', 'c/b/.env']);
  expect(await after('rm -r c; touch a/b/id_rsa')).toEqual(['a/b/id_rsa']);
  expect(await after('rm -r a; mkdir -p a/b; touch a/b/.netrc')).toEqual(['a/b/.netrc']);
  expect(await after('mkdir .aws')).toEqual(['a/b/.netrc']);
  expect(await after('touch .aws/config')).toEqual(['.aws/config', 'a/b/.netrc']);
});
