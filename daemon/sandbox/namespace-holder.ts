import { type ChildProcess, execFile, spawn } from 'node:child_process';
import { closeSync, constants, mkdtempSync, openSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { Socket } from 'node:net';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { messageOf } from '../../base/errors.ts';
import type { Forward } from '../../protocol/shapes/terminal.ts';
import { programPath } from '../../system/paths.ts';
import { listeningPortsOf } from '../../system/proc.ts';
import { cannotStart, enterOptions, holderOptions, program } from './bubblewrap.ts';

/** How long the daemon keeps a holder alive for a terminal that is starting. Enough for a busy machine. */
const LEASE_MS = 30_000;

/** The descriptor through which a sandbox keeps the holder's FIFO open. */
export const HOLD_FD = '9';

export interface HolderSpec {
  conversation: string;
  /** The real path of the workspace, or of the copy that it is part of. */
  root: string;
  /** The directories of `--add-dir`, as real paths. */
  added: string[];
  /** The real paths below `root` and `added` that git trusts, which are mounted read-only. */
  git: string[];
  /** From the config. */
  ports: number[];
  /** From `agt forward`. */
  forwards: Forward[];
  /** The directory of its private caches. */
  caches?: string;
  /** Whether its programs have been told of the proxy. */
  proxied?: boolean;
  /** Whether its latest program was left on the machine's own network. */
  sharesNetwork?: boolean;
}

/**
 * A process that keeps alive the user and network namespaces which a conversation's terminals join to share a loopback.
 * It is `cat` reading a FIFO that each terminal holds open, so it exits with the last terminal, whether or not a daemon
 * is running.
 */
export class NamespaceHolder {
  /** Resolves when no terminal has the FIFO open, even if the holder process was killed earlier. */
  readonly ended: Promise<void>;
  readonly #fifo: string;
  readonly #watch: Socket;
  #lease?: { fd: number; timer: NodeJS.Timeout };

  private constructor(
    private readonly directory: string,
    private readonly pid: number,
    public spec: HolderSpec,
  ) {
    this.#fifo = join(directory, 'fifo');
    this.lease();
    const fd = openSync(this.#fifo, constants.O_RDONLY | constants.O_NONBLOCK);
    this.#watch = new Socket({ fd, writable: false })
      .on('error', () => {})
      .resume()
      .unref();
    this.ended = new Promise<void>((resolve) => this.#watch.once('close', () => resolve())).then(() => {
      this.#endLease();
      rmSync(directory, { recursive: true, force: true });
    });
  }

  static async start(parent: string, spec: HolderSpec): Promise<NamespaceHolder> {
    const directory = mkdtempSync(`${parent}/`);
    const opened: number[] = [];
    try {
      const fifo = join(directory, 'fifo');
      await promisify(execFile)(program('mkfifo'), ['-m', '600', fifo]);
      // With a writer first, opening the reading end does not block.
      opened.push(openSync(fifo, 'r+'));
      const input = openSync(fifo, 'r');
      opened.push(input);
      const holder = new NamespaceHolder(directory, await launch(input), spec);
      holder.update(spec);
      return holder;
    } catch (error) {
      rmSync(directory, { recursive: true, force: true });
      throw error;
    } finally {
      for (const fd of opened) closeSync(fd);
    }
  }

  /** Takes over a holder that an earlier daemon started. If its terminals have all exited, it ends at once. */
  static adopt(directory: string): NamespaceHolder | undefined {
    try {
      const { pid, ...spec } = JSON.parse(readFileSync(join(directory, 'kept.json'), 'utf8'));
      const holder = new NamespaceHolder(directory, pid, { added: [], forwards: [], ...spec });
      holder.#endLease();
      return holder;
    } catch {
      rmSync(directory, { recursive: true, force: true });
      return undefined;
    }
  }

  update(changes: Partial<HolderSpec>): void {
    this.spec = { ...this.spec, ...changes };
    writeFileSync(join(this.directory, 'kept.json'), JSON.stringify({ pid: this.pid, ...this.spec }));
  }

  /** Checks the process's stdin and not just its pid, which may have been reused: only the holder reads this FIFO. */
  get alive(): boolean {
    try {
      const [input, fifo] = [statSync(`/proc/${this.pid}/fd/0`), statSync(this.#fifo)];
      return input.ino === fifo.ino && input.dev === fifo.dev && !this.#watch.destroyed;
    } catch {
      return false;
    }
  }

  /** Keeps the holder alive for `LEASE_MS`, so that a terminal that is about to start can join it. */
  lease(): void {
    clearTimeout(this.#lease?.timer);
    const fd = this.#lease?.fd ?? openSync(this.#fifo, 'r+');
    this.#lease = { fd, timer: setTimeout(() => this.#endLease(), LEASE_MS).unref() };
  }

  #endLease(): void {
    if (!this.#lease) return;
    clearTimeout(this.#lease.timer);
    closeSync(this.#lease.fd);
    this.#lease = undefined;
  }

  /** An argv prefix that runs a command in the holder's namespaces. */
  enterPrefix(): string[] {
    return [program('nsenter'), ...enterOptions(this.pid)];
  }

  /** Starts one of agt's programs on the sandbox's loopback, with a channel that can carry sockets. */
  run(name: 'port-relay' | 'proxy-listener', ...args: string[]): ChildProcess {
    const argv = [...enterOptions(this.pid), process.execPath, programPath(name), ...args];
    return spawn(program('nsenter'), argv, { cwd: '/', env: {}, stdio: ['ignore', 'ignore', 'ignore', 'ipc'] });
  }

  /** An argv prefix that opens the FIFO as `HOLD_FD`, so that the holder lives as long as the command. */
  keepAlivePrefix(): string[] {
    const script = `[ "$1" -ef "$2" ] || { echo 'agt-sandbox: it ended before this could start' >&2; exit 126; }
      exec ${HOLD_FD}<>"$1"; shift 2; exec "$@"`;
    return ['/bin/sh', '-c', script, 'agt-sandbox', this.#fifo, `/proc/${this.pid}/fd/0`];
  }

  listeningPorts(): number[] {
    return listeningPortsOf(this.pid);
  }

  end(): Promise<void> {
    if (this.alive) process.kill(this.pid);
    this.#watch.destroy();
    return this.ended;
  }
}

/** Resolves to the holder's pid once its namespaces are ready. */
function launch(input: number): Promise<number> {
  const command = ['/bin/sh', '-c', 'echo $$; exec "$0"', program('cat')];
  const child = spawn(program('bwrap'), [...holderOptions, ...command], {
    cwd: '/',
    env: {},
    detached: true,
    stdio: [input, 'pipe', 'pipe'],
  });
  let stderr = '';
  child.stderr?.on('data', (chunk) => {
    stderr += chunk;
  });
  return new Promise<number>((resolve, reject) => {
    child.stdout?.once('data', (pid) => resolve(Number(pid)));
    child.once('error', (error) => reject(cannotStart(messageOf(error))));
    child.once('close', () => reject(cannotStart(stderr)));
  }).finally(() => {
    child.stdout?.destroy();
    child.stderr?.destroy();
    child.unref();
  });
}
