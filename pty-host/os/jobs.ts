import { processes } from '../../system/processes/index.ts';
import type { Process } from '../../system/processes/table.ts';

const isLater = (one: Process, other: Process) =>
  (Number(one.started) - Number(other.started) || one.pid - other.pid) > 0;

/** The processes of a terminal's session. */
export class Jobs {
  /** The shell's process group. Under a sandbox, the shell is not the session's leader. */
  #shell: number | undefined;

  constructor(private readonly session: number) {}

  /**
   * Records the shell's process group; call it at each prompt. A command typed ahead may already be in the foreground,
   * so the older group wins.
   */
  findShell(): void {
    processes.refresh();
    const group = this.#foregroundGroup;
    if (group === this.#shell) return;
    const [known, seen] = [this.#shell, group].map((pid) => pid && processes.get(pid));
    if (!known || (seen && isLater(known, seen))) this.#shell = group;
  }

  get shell(): Process | undefined {
    return this.#shell ? processes.get(this.#shell) : undefined;
  }

  get shellInForeground(): boolean {
    return this.#foregroundGroup === this.#shell;
  }

  /** Whether anything has been started since the shell and still runs. True where that cannot be seen. */
  get any(): boolean {
    processes.refresh();
    const { shell } = this;
    if (!shell) return true;
    // A sandbox's init adopts a daemon that has left the session, and takes it along when the shell ends.
    const adopted = shell.pid === this.session ? [] : processes.childrenOf(shell.parent);
    return [...processes.membersOf(this.session), ...adopted].some((each) => isLater(each, shell));
  }

  /** The processes in the foreground process group. */
  foregroundProcesses(): Process[] | undefined {
    const group = this.#foregroundGroup;
    return group === undefined ? undefined : processes.membersOf(this.session).filter((each) => each.group === group);
  }

  /** The process that names the foreground job. */
  leader(): Process | undefined {
    const group = this.#foregroundGroup;
    const first = group === undefined ? undefined : (processes.get(group) ?? this.foregroundProcesses()?.[0]);
    // For a subshell, a substitution or a script, name the program that it runs and not bash.
    return first?.name === 'bash' ? (this.foregroundProcesses()?.find(({ name }) => name !== 'bash') ?? first) : first;
  }

  isShell({ group }: Process): boolean {
    return group === this.#shell;
  }

  get #foregroundGroup(): number | undefined {
    return processes.get(this.session)?.foreground;
  }
}
