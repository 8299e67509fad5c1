// The ignored files of a copy that can be made again: compiled code, and what a check or `setup` created.
import type { Stats } from 'node:fs';
import { constants, open } from 'node:fs/promises';
import type { Store } from '../../../storage/store.ts';
import type { Copy } from '../../../storage/workspaces.ts';
import { coveredBy, inBatches, inspect, type Name, pathOf } from '../../../system/names.ts';
import type { Snapshot } from '../snapshots/snapshot.ts';

const COMPILED_NAME = /\.(o|lo|a|so|dylib|dll|exe|rlib|class|py[co]|beam|elc|hi|[gp]ch|gcno|gcda)$/;
/** The first bytes of an ELF or a Mach-O program, whose name says nothing. */
const PROGRAM_MAGIC = ['7f454c46', 'cffaedfe', 'cafebabe'];
const MAGIC_BYTES = 4;

/** Those of these ignored files that may be work. */
export async function withoutBuildOutput(store: Store, copy: Copy, names: Name[]): Promise<Name[]> {
  const output = await untouchedOutput(store, copy);
  const rest = names.filter((name) => !output.has(name) && !COMPILED_NAME.test(name));
  return (await inBatches(rest, async (name) => ((await isProgram(copy, name)) ? [] : [name]))).flat();
}

/** Call it before a check. The function that it returns records the ignored files that have been created since. */
export async function watchOutput(store: Store, copy: Copy, before: Snapshot) {
  const earlier = await untouchedOutput(store, copy);
  const wasThere = coveredBy(before.ignored);
  const isOutput = (name: Name) => !name.endsWith('/') && (earlier.has(name) || !wasThere(name));
  return async ({ ignored }: Snapshot): Promise<void> => {
    const stamps = await stampsOf(copy, ignored.filter(isOutput));
    store.transaction(() => store.workspaces.setCheckOutput(copy.conversation, stamps));
  };
}

/** What checks created, less what anyone else has written to since. */
async function untouchedOutput(store: Store, copy: Copy): Promise<Set<Name>> {
  const recorded = store.workspaces.checkOutputOf(copy.conversation);
  const present = await stampsOf(copy, [...recorded.keys()]);
  return new Set(present.flatMap(([name, stamp]) => (recorded.get(name) === stamp ? name : [])));
}

async function stampsOf({ root }: Copy, names: Name[]): Promise<[Name, string][]> {
  const stamps = await inBatches(names, async (name): Promise<[Name, string][]> => {
    const file = await inspect(pathOf(root, name)).catch(() => undefined);
    return file ? [[name, stampOf(file)]] : [];
  });
  return stamps.flat();
}

const stampOf = ({ size, ctimeMs }: Stats): string => `${size} ${ctimeMs}`;

async function isProgram({ root }: Copy, name: Name): Promise<boolean> {
  const file = await open(pathOf(root, name), constants.O_NOFOLLOW | constants.O_NONBLOCK).catch(() => undefined);
  if (!file) return false;
  const { buffer } = await file.read(Buffer.alloc(MAGIC_BYTES)).finally(() => file.close());
  return PROGRAM_MAGIC.includes(buffer.toString('hex'));
}
