import { closeSync, openSync, rmSync, writeFileSync } from 'node:fs';
import { attempt } from '../base/errors.ts';
import type { Excerpt } from '../protocol/host.ts';
import { MAX_OUTPUT } from '../protocol/limits.ts';
import type { Passage } from './screen/history.ts';

/** How much of each end of long output is sent. More than a result shows, so the daemon can redact before it cuts. */
const END_LENGTH = 12_000;
/**
 * How many output file names are cycled through. The daemon moves each file away at once, so this only bounds what
 * piles up if it dies.
 */
const FILE_NAMES = 4;

let files = 0;

/** Prepares output for the daemon. Long output becomes its two ends, plus a file in `dir` with all of it. */
export function excerptOf({ parts, overflow }: Passage, dir: string): Excerpt {
  let file: OutputFile | undefined;
  let [head, tail, length] = ['', '', 0];
  for (const part of parts) {
    length += part.length;
    if (!file && length <= MAX_OUTPUT && !overflow) {
      head += part;
      tail = head;
      continue;
    }
    file ??= new OutputFile(`${dir}/output-${files++ % FILE_NAMES}.part`).add(head);
    file.add(part);
    if (head.length < END_LENGTH) head += part.slice(0, END_LENGTH);
    tail = (part.length < END_LENGTH ? tail + part : part).slice(-END_LENGTH);
  }
  if (!file) return { text: head.trimEnd() };
  length += overflow?.droppedBytes ?? 0;
  return {
    text: (overflow?.head ?? head).slice(0, END_LENGTH),
    cut: { tail: tail.trimEnd(), length, file: file.finish(), overflowed: overflow !== undefined },
  };
}

/** The file that long output is written to. If a write fails, as on a full disk, the result has no file. */
class OutputFile {
  readonly #fd: number | undefined;
  #whole: boolean;

  constructor(private readonly path: string) {
    this.#fd = attempt(() => openSync(path, 'w', 0o600));
    this.#whole = this.#fd !== undefined;
  }

  add(text: string): this {
    try {
      if (this.#whole && this.#fd !== undefined) writeFileSync(this.#fd, text);
    } catch {
      this.#whole = false;
    }
    return this;
  }

  finish(): string | undefined {
    attempt(() => this.#fd !== undefined && closeSync(this.#fd));
    if (this.#whole) return this.path;
    attempt(() => rmSync(this.path));
    return undefined;
  }
}
