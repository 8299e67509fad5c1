import { EventEmitter } from 'node:events';
import type { HostTerminal } from '../../protocol/host.ts';
import type { HostLink } from './machine.ts';

/** The last known state of each terminal, on every machine. */
export class TerminalStates extends EventEmitter<{
  changed: [key: string, now?: HostTerminal, before?: HostTerminal];
}> {
  readonly #known = new Map<string, { terminal: HostTerminal; link: HostLink }>();

  constructor() {
    super();
    this.setMaxListeners(0);
  }

  get(key: string): HostTerminal | undefined {
    return this.#known.get(key)?.terminal;
  }

  has(key: string): boolean {
    return this.#known.has(key);
  }

  linkOf(key: string): HostLink | undefined {
    return this.#known.get(key)?.link;
  }

  behind(link: HostLink): HostTerminal[] {
    return [...this.#known.values()].filter((each) => each.link === link).map(({ terminal }) => terminal);
  }

  add(terminal: HostTerminal, link: HostLink): void {
    const before = this.get(terminal.key);
    this.#known.set(terminal.key, { terminal, link });
    this.emit('changed', terminal.key, terminal, before);
  }

  /** Records a state from a host, unless it is stale or the terminal was closed meanwhile. */
  update(terminal: HostTerminal): void {
    const known = this.#known.get(terminal.key);
    if (known && known.terminal.epoch <= terminal.epoch) this.add(terminal, known.link);
  }

  forget(key: string): void {
    const before = this.get(key);
    if (this.#known.delete(key)) this.emit('changed', key, undefined, before);
  }

  /** Replaces the known terminals behind a link. */
  replace(link: HostLink, terminals: HostTerminal[]): void {
    for (const { key } of this.behind(link)) if (!terminals.some((each) => each.key === key)) this.forget(key);
    for (const terminal of terminals) this.add(terminal, link);
  }
}
