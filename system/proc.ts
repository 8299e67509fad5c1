// What only Linux tells. Elsewhere, each of these finds nothing.
import { closeSync, openSync, readdirSync, readFileSync, readlinkSync, readSync, statSync } from 'node:fs';
import { attempt } from '../base/errors.ts';
import { isLinux } from './platform.ts';

export const PROC = isLinux ? '/proc' : '/nonexistent';

/** Keeps inspecting a large server cheap. */
const MAX_THREADS = 64;

const page = Buffer.allocUnsafe(4096);

/** The first page of a file under /proc, or undefined if it is gone or closed to us. */
export function readProc(path: string): string | undefined {
  return attempt(() => {
    const fd = openSync(`${PROC}/${path}`, 'r');
    try {
      return page.toString('utf8', 0, readSync(fd, page));
    } finally {
      closeSync(fd);
    }
  });
}

export const threadsOf = (pid: number): string[] =>
  attempt(() => readdirSync(`${PROC}/${pid}/task`))?.slice(0, MAX_THREADS) ?? [];

/** The process that holds a kernel lock on this file now. */
export function lockHolder(path: string): number | undefined {
  return attempt(() => {
    const { dev, ino } = statSync(path);
    const locks = readFileSync(`${PROC}/locks`, 'utf8').matchAll(new RegExp(`WRITE +(\\d+) \\w+:\\w+:${ino} `, 'g'));
    // On btrfs and overlayfs the table's device is not the file's, so a holder is confirmed by its open files.
    const isLock = (link: string) => attempt(() => statSync(link).ino === ino && statSync(link).dev === dev);
    const hasOpen = (pid: number) =>
      attempt(() => readdirSync(`${PROC}/${pid}/fd`).some((fd) => isLock(`${PROC}/${pid}/fd/${fd}`)));
    return [...locks].map(([, pid]) => Number(pid)).find(hasOpen);
  });
}

export const readProcLink = (path: string): string | undefined => attempt(() => readlinkSync(`${PROC}/${path}`));

/** The TCP ports that have a listener in the network of a process. */
export function listeningPortsOf(pid: number): number[] {
  const tables = ['tcp', 'tcp6'].map((name) => attempt(() => readFileSync(`${PROC}/${pid}/net/${name}`, 'latin1')));
  const ports = [...tables.join('\n').matchAll(/:(\w{4}) 0+:0000 0A /g)].map(([, port]) => Number(`0x${port}`));
  return [...new Set(ports)].sort((a, b) => a - b);
}
