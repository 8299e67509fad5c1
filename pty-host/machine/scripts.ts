import type { Environment } from '../../base/environment.ts';
import type { Finished, MachineApi } from '../../protocol/machine.ts';
import { argvOf, runScript } from '../../system/script.ts';

/** Checks, hooks and `setup`. They outlast a link, but not the daemon that waits for them. */
export class Scripts {
  readonly #running = new Map<string, { cancel: AbortController; ended: Promise<unknown> }>();

  constructor(private readonly env: Environment) {}

  run(script: MachineApi['methods']['script.run']['params']): Promise<Finished> {
    const { id, cwd } = script;
    const cancel = new AbortController();
    const env = { ...this.env, ...script.env };
    const finished = argvOf(script).then((argv) => runScript({ argv, env, cwd }, script, cancel.signal));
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
