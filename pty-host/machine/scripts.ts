import type { Environment } from '../../base/environment.ts';
import type { Finished, MachineApi } from '../../protocol/machine.ts';
import { argvOf, runScript } from '../../system/script.ts';
import type { Copy } from './copy.ts';

/** Checks, hooks and `setup`. They outlast a link, but not the daemon that waits for them. */
export class Scripts {
  readonly #running = new Map<string, { cancel: AbortController; ended: Promise<unknown> }>();

  constructor(
    private readonly env: Environment,
    private readonly copy: Copy,
  ) {}

  run(script: MachineApi['methods']['script.run']['params']): Promise<Finished> {
    const { id, cwd, traceless } = script;
    const cancel = new AbortController();
    const env = { ...this.env, ...script.env };
    const run = async () => runScript({ argv: await argvOf(script), env, cwd }, script, cancel.signal);
    const finished = traceless ? this.copy.unheeded(run) : run();
    this.#running.set(id, { cancel, ended: finished.catch(() => {}).then(() => this.#running.delete(id)) });
    return finished;
  }

  async cancel(id: string): Promise<null> {
    const running = this.#running.get(id);
    running?.cancel.abort();
    await running?.ended;
    return null;
  }

  async cancelAll(): Promise<void> {
    await Promise.all([...this.#running.keys()].map((id) => this.cancel(id)));
  }
}
