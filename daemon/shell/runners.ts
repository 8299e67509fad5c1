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

const startsPrograms = /subprocess|os\.(system|popen|exec)|child_process|execa|\b(exec|spawn|system)\w*\(|\$`/;
const namesRunner = new RegExp(`["'\`](${names.join('|')}|\\./[\\w./-]+\\.sh)[\\s"'\`]`);

/** The runner that a script in another language than the shell's seems to start. */
export const runnerIn = (source: string): string | undefined =>
  startsPrograms.test(source) ? namesRunner.exec(source)?.[1] : undefined;
