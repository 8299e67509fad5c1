import { execFile } from 'node:child_process';
import { AgtError } from '../../../base/errors.ts';
import { MAX_INLINE_BYTES } from '../../../protocol/limits.ts';
import { withTrustedPaths } from '../../../system/programs.ts';
import { clipboardWrite } from './signals.ts';

const TIMEOUT_MS = 3000;

interface Tool {
  usable: unknown;
  write: string[];
  text?: string[];
  image?: string[];
}

const { env, platform } = process;
const xclip = ['xclip', '-selection', 'clipboard'];
const tools: Tool[] = [
  {
    usable: env.WAYLAND_DISPLAY,
    write: ['wl-copy'],
    text: ['wl-paste', '-n', '-t', 'text'],
    image: ['wl-paste', '-t', 'image/png'],
  },
  { usable: env.DISPLAY, write: xclip, text: [...xclip, '-o'], image: [...xclip, '-o', '-t', 'image/png'] },
  {
    usable: platform === 'darwin' && !env.SSH_CONNECTION,
    write: ['pbcopy'],
    text: ['pbpaste'],
    image: ['pngpaste', '-'],
  },
  // As it comes, tmux ignores a program's OSC 52.
  { usable: env.TMUX, write: ['tmux', 'load-buffer', '-w', '-'] },
].filter(({ usable }) => usable);

/** Nothing if it fails, or is not installed. */
function run([program, ...args]: string[] = [], input?: Buffer): Promise<Buffer | undefined> {
  if (!program) return Promise.resolve(undefined);
  return new Promise((resolve) => {
    const options = { encoding: 'buffer', timeout: TIMEOUT_MS, maxBuffer: MAX_INLINE_BYTES } as const;
    const child = execFile(program, args, { ...options, env: withTrustedPaths(env) }, (error, output) =>
      resolve(error ? undefined : output),
    );
    child.stdin?.on('error', () => {}).end(input);
  });
}

/** Goes every way that there is, since a terminal does not say whether it took it. */
export function copy(content: Buffer): void {
  process.stdout.write(clipboardWrite(content.toString('base64')));
  for (const { write } of tools) void run(write, content);
}

export async function readClipboard(): Promise<{ image: Buffer } | { text: string }> {
  for (const tool of tools) {
    const image = await run(tool.image);
    // Some owners of a clipboard give their text, whatever type is asked for.
    if (image?.toString('latin1', 1, 4) === 'PNG') return { image };
    const text = (await run(tool.text))?.toString();
    if (text) return { text };
  }
  throw new AgtError(
    "The clipboard is empty, over 10 MB, or out of reach without wl-paste or xclip. Use your terminal's paste, which takes an image's path too.",
  );
}
