// Root runs some tests as an ordinary user too, who may not be let into the checkout: one under /root, say.
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

export const NOBODY = 65534;

export default function setUp({ config: { root } }) {
  if (process.getuid() !== 0) return;
  const needed = ['dist/agt.js', 'node_modules/node-pty/package.json'].map((path) => join(root, path));
  if (spawnSync('cat', needed, { uid: NOBODY, gid: NOBODY, cwd: '/' }).status === 0) return;

  const copy = mkdtempSync(join(tmpdir(), 'agt-readable-'));
  execFileSync('cp', ['-RH', 'dist', 'node_modules', 'package.json', copy], { cwd: root });
  execFileSync('chmod', ['-R', 'a+rX', copy]);
  process.env.READABLE_CLI = join(copy, 'dist/agt.js');
  return () => rmSync(copy, { recursive: true });
}
