// agt's files for a container, which go in through the link, so that an engine needs no mount and an image no tar.
import { createReadStream } from 'node:fs';
import { open, stat } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { REMOTE_STATE } from '../../../protocol/machine.ts';
import { programPath } from '../../../system/paths.ts';

/** From bash's names to Node's. */
const architectures: Record<string, string> = { x86_64: 'x64', aarch64: 'arm64' };

/** Each build's files have a directory of their own, since a host that an earlier build started may still be using its. */
export async function kitDirectory(): Promise<string> {
  const bundle = await open(programPath('machine', 'bundle'));
  const { buffer } = await bundle.read({ length: 100 }).finally(() => bundle.close());
  // A bundle's first line holds its hash.
  return `${REMOTE_STATE}/kit-${/\w+/.exec(buffer.toString())?.[0]}`;
}

/** The stream that boot.bash reads: each file after its size and name, and then an empty line. */
export async function* kitFor(hostType: string, needsNode: boolean): AsyncGenerator<string | Buffer> {
  const arch = architectures[hostType];
  const pty = dirname(createRequire(import.meta.url).resolve('node-pty/package.json'));
  const ofPty = ['package.json', 'lib/index.js', 'lib/utils.js', ...(arch ? [`prebuilds/linux-${arch}/pty.node`] : [])];
  const files = {
    'machine.js': programPath('machine'),
    'machine.bundle': programPath('machine', 'bundle'),
    ...Object.fromEntries(ofPty.map((name) => [`node_modules/node-pty/${name}`, join(pty, name)])),
    ...(needsNode && process.platform === 'linux' && process.arch === arch && { runtime: process.execPath }),
  };
  for (const [name, path] of Object.entries(files)) {
    yield `${(await stat(path)).size} ${name}\n`;
    yield* createReadStream(path, { highWaterMark: 1024 * 1024 });
  }
  yield '\n';
}
