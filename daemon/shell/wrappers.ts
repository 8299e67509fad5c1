/** Programs that run the command in their arguments, with how many operands of their own come before it. */
export const wrappers = new Map<string, number>([
  ...`! { if then elif else while until do time coproc builtin command exec eval trap env sudo doas su runuser nice ionice
    nohup setsid stdbuf unbuffer xargs parallel watch strace ltrace busybox npx bunx caffeinate script unshare`
    .split(/\s+/)
    .map((name) => [name, 0] as const),
  ...['timeout', 'flock', 'chroot', 'taskset', 'chrt', 'ssh'].map((name) => [name, 1] as const),
]);

/** As `wrappers`, but also for the subcommands that run a command. Undefined for any other program. */
export function operandsOfWrapper(name: string, subcommand: string | undefined): number | undefined {
  if (/^((uv|poetry|pipenv|conda) run|(npm|pnpm|yarn|bundle) exec)$/.test(`${name} ${subcommand}`)) return 1;
  return /^(docker|podman|kubectl)$/.test(name) && subcommand === 'exec' ? 2 : wrappers.get(name);
}

export const isShell = (name: string): boolean => /^(ba|da|z|k|a|fi|c|tc)?sh$/.test(name);

/** Whether it takes what it is fed for commands, unless it is given some. */
export const readsCommands = (name: string): boolean => isShell(name) || /^(ssh|su|script|at|batch)$/.test(name);

export const isInterpreter = (name: string): boolean =>
  isShell(name) ||
  /^(source|\.|(python|pypy|ruby|perl|php|lua)[\d.]*|node|deno|bun|tsx|irb|R|Rscript|pwsh)$/.test(name);

/** A program's name, however its path is spelled. */
export const programOf = (word: string): string => word.slice(word.lastIndexOf('/') + 1);
