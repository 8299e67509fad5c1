import { isInterpreter } from './wrappers.ts';

/** Programs that run a project's own code: its tasks, tests and plugins, or a config file that is a program. */
const names =
  `npm npx pnpm pnpx yarn bun bunx deno corepack turbo nx tsx ts-node tsc eslint prettier stylelint biome oxlint jest
  vitest mocha playwright vite webpack next lint-staged commitlint husky lefthook pre-commit prek overcommit
  uv poetry pipenv pdm hatch rye pixi conda pip pip3 tox nox pytest mypy pyright pylint flake8 invoke sphinx-build mkdocs
  make gmake just task mage cmake ctest ninja meson scons bazel buck2 cargo go golangci-lint zig swift xcodebuild
  mvn gradle ant sbt lein clojure dotnet mix rebar3 stack cabal dune dart flutter
  bundle rake rails rspec rubocop composer phpunit phpstan php-cs-fixer
  terraform tofu pulumi cdk ansible-playbook vagrant docker-compose direnv mise nix nix-shell devbox`.split(/\s+/);

export const isRunner = (name: string): boolean => names.includes(name);

const launchers = /^((uv|poetry|pipenv|pdm|hatch|pixi|conda|bun|deno) run|(npm|pnpm|yarn|bundle) exec)$/;

export const isScriptFile = (word: string): boolean => /\.(py|[cm]?[jt]s|rb|(ba)?sh)$/.test(word);

/** The script that a runner starts, as in `uv run --with rich guard.py` and `npx tsx guard.ts`. */
export function scriptLaunchedBy(name: string, args: string[]): string | undefined {
  const hasSubcommand = launchers.test(`${name} ${args[0]}`);
  if (!hasSubcommand && !/^(npx|bunx|bun|deno|tsx|ts-node)$/.test(name)) return undefined;
  const rest = args.slice(hasSubcommand ? 1 : 0);
  // A formatter is given scripts too, and does not run them.
  const isOnTheWay = (arg: string, at: number) =>
    !isScriptFile(arg) &&
    (/^(-|ts-node$)/.test(arg) || isInterpreter(arg) || /^--(with|python|project)$/.test(rest[at - 1] ?? ''));
  return [rest.find((arg, at) => !isOnTheWay(arg, at)) ?? ''].find(isScriptFile);
}

export const isShellScript = (path: string): boolean => /(\.(ba)?sh|\/[^./]+)$/.test(path);
