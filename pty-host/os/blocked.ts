// Whether a process is blocked on a terminal's keyboard, from the system call that it sleeps in.

import { closeSync, openSync, readSync, statSync } from 'node:fs';
import { attempt } from '../../base/errors.ts';
import { isLinux } from '../../system/platform.ts';
import { PROC, readProc, threadsOf } from '../../system/proc.ts';
import type { Process } from '../../system/processes/table.ts';

type Kind = 'read' | 'select' | 'poll' | 'epoll' | 'sleep';

const generic: Record<number, Kind> = {
  63: 'read',
  65: 'read',
  76: 'read',
  72: 'select',
  73: 'poll',
  22: 'epoll',
  441: 'epoll',
  101: 'sleep',
  115: 'sleep',
};
const tables: Record<string, Record<number, Kind>> = {
  x64: {
    0: 'read',
    19: 'read',
    275: 'read',
    23: 'select',
    270: 'select',
    7: 'poll',
    271: 'poll',
    232: 'epoll',
    281: 'epoll',
    441: 'epoll',
    35: 'sleep',
    230: 'sleep',
  },
  arm64: generic,
  riscv64: generic,
};
const syscalls = isLinux ? tables[process.arch] : undefined;

/** The device number of /dev/tty, which is whatever terminal the process is on. */
const OWN_TTY = 5 << 8;
/** POLLIN and EPOLLIN. */
const READABLE = 1;
/** Keeps inspecting a large server cheap. A program that reads the keyboard opens it early. */
const MAX_DESCRIPTORS = 256;

/** Which argument of a call is its timeout. A null pointer or -1 there means none. */
const timeoutArgument: Partial<Record<Kind, number>> = { select: 4, poll: 2, epoll: 3 };
const noTimeout = /^0x0$|ffffffff$/;

export interface KeyboardWait {
  /** `unknown` if /proc denies access, as for a setuid program. */
  wait: 'reads' | 'polls' | 'no' | 'unknown';
  /** Whether one of its threads waits for a timer or a socket. */
  occupied?: boolean;
}

/** Whether a process waits to read its terminal. */
export function keyboardWait({ pid, tty }: Process): KeyboardWait {
  if (!syscalls) return { wait: 'unknown' };
  const result: KeyboardWait = { wait: 'no' };
  for (const thread of threadsOf(pid)) {
    const line = readProc(`${pid}/task/${thread}/syscall`);
    if (line === undefined && Number(thread) === pid) return { wait: 'unknown' };
    // A running thread means work is under way, even if another thread is always reading the keyboard.
    if (line?.startsWith('running')) return { wait: 'no' };
    const [number, ...args] = line?.split(' ') ?? [];
    const kind = syscalls[Number(number)];
    if (!kind) continue;
    const descriptors = awaited[kind](pid, Number(args[0]), Number(args[1]));
    if (!descriptors) return { wait: 'unknown' };
    const files = descriptors.flatMap((fd) => attempt(() => statSync(`${PROC}/${pid}/fd/${fd}`)) ?? []);
    const onTty = files.some((file) => file.isCharacterDevice() && (file.rdev === tty || file.rdev === OWN_TTY));
    if (onTty && result.wait !== 'reads') result.wait = kind === 'read' ? 'reads' : 'polls';
    const timeout = args[timeoutArgument[kind] ?? -1];
    const timed = kind === 'sleep' || (timeout !== undefined && !noTimeout.test(timeout));
    result.occupied ||= timed || files.some((file) => file.isSocket());
  }
  return result;
}

/** The descriptors that a call with these first two arguments waits to read. */
const awaited: Record<Kind, (pid: number, first: number, second: number) => number[] | undefined> = {
  read: (_, fd) => [fd],
  sleep: () => [],

  select(pid, count, address) {
    const length = address ? Math.min(count, MAX_DESCRIPTORS) : 0;
    const bits = readMemory(pid, address, Math.ceil(length / 8));
    return bits && upTo(length).filter((fd) => bits.readUInt8(fd >> 3) & (1 << (fd & 7)));
  },

  poll(pid, address, count) {
    const length = Math.min(count, MAX_DESCRIPTORS);
    const entries = readMemory(pid, address, length * 8);
    const reading = (at: number) =>
      entries && entries.readInt16LE(at * 8 + 4) & READABLE ? [entries.readInt32LE(at * 8)] : [];
    return entries && upTo(length).flatMap(reading);
  },

  epoll(pid, fd) {
    const watched = readProc(`${pid}/fdinfo/${fd}`)?.matchAll(/^tfd:\s*(\d+)\s+events:\s*(\w+)/gm) ?? [];
    return [...watched].filter(([, , events]) => Number(`0x${events}`) & READABLE).map(([, target]) => Number(target));
  },
};

const upTo = (length: number) => Array.from({ length }, (_, index) => index);

function readMemory(pid: number, address: number, length: number): Buffer | undefined {
  const bytes = Buffer.alloc(length);
  if (length === 0) return bytes;
  return attempt(() => {
    const fd = openSync(`${PROC}/${pid}/mem`, 'r');
    try {
      readSync(fd, bytes, 0, length, address);
      return bytes;
    } finally {
      closeSync(fd);
    }
  });
}
