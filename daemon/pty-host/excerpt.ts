import { rmSync, writeFileSync } from 'node:fs';
import type { Excerpt } from '../../protocol/host.ts';
import { attempt } from '../../protocol/host-processes.ts';
import type { Passage } from './screen/history.ts';

/** With its notes and status line, a result of this length stays under 16,000 characters. */
const MAX_WHOLE = 15_200;
/** More than a result shows of either end, so that the daemon can redact before it cuts. */
const END_LENGTH = 12_000;
/** The daemon moves each file away at once. Names come round again, which bounds what a dead daemon leaves. */
const FILE_NAMES = 4;

let files = 0;

/** Text as it is sent to the daemon. If it is long, that is both its ends and a file in `dir`. */
export function excerptOf({ text, overflow }: Passage, dir: string): Excerpt {
  if (text.length <= MAX_WHOLE && !overflow) return { text };
  let file: string | undefined = `${dir}/output-${files++ % FILE_NAMES}.part`;
  try {
    writeFileSync(file, `${text}\n`, { mode: 0o600 });
  } catch {
    attempt(() => file && rmSync(file));
    file = undefined;
  }
  const length = text.length + (overflow?.droppedBytes ?? 0);
  return {
    text: detach((overflow?.head ?? text).slice(0, END_LENGTH)),
    cut: { tail: detach(text.slice(-END_LENGTH)), length, file, overflowed: overflow !== undefined },
  };
}

/** A slice keeps the whole of its string alive. */
const detach = (slice: string) => Buffer.from(slice).toString();
