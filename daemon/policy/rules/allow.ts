import { attempt, UsageError } from '../../../base/errors.ts';
import type { SavedRule } from '../../../protocol/shapes/request.ts';
import { parseRule, type RuleOf } from '../../config/rules.ts';
import { quote, withoutAssignments, wordsOf } from '../../shell/words.ts';
import { isInterpreter, programOf, wrappers } from '../../shell/wrappers.ts';
import type { Reach } from '../proof/reach.ts';
import { brief } from '../shell/unproved.ts';
import { allows, type Wording, wholeOf } from './prefix.ts';

export type Rule = Pick<SavedRule, 'rule' | 'exact'>;

/** The `allow` rules of the configuration and the settings, and those saved for a project. */
export class AllowRules {
  constructor(
    private readonly configured: RuleOf<'command'>[],
    private readonly saved: () => Rule[],
  ) {}

  /** Names the rule that allows this command. */
  covering(wording: Wording, { files, cwd }: Reach): string | undefined {
    const configured = this.configured.find((rule) => allows(rule, wording));
    if (configured) return `the allow rule "${configured.text}"`;
    if (files.locate(cwd).inside === undefined) return undefined;
    const saved = this.saved().find(({ rule, exact }) => (exact ? rule === wholeOf(wording) : covers(rule, wording)));
    return saved && `the saved rule "${saved.rule}"`;
  }
}

function commandRule(text: string): RuleOf<'command'> | undefined {
  const rule = attempt(() => parseRule(text, 'allow'));
  return rule?.kind === 'command' ? rule : undefined;
}

function covers(text: string, wording: Wording): boolean {
  const rule = commandRule(text);
  return rule !== undefined && allows(rule, wording);
}

/** Commands that name a task. Further arguments choose what it works on, so a rule for one leaves them open. */
const tasks = [
  /(npm|pnpm|yarn|bun) (test|run \w[\w:.-]*)/,
  /(pnpm|yarn) (lint|build|typecheck)/,
  /(node|npx tsx|tsx) --test/,
  /((npx|bunx|pnpm exec|pnpm|yarn) |(\.\/)?node_modules\/\.bin\/)?(tsc|vitest|jest|mocha|ava|eslint|oxlint|prettier|biome|playwright test)/,
  /((uv|poetry|pdm|pipenv|hatch) run )?([\w./-]*\/)?(python[\d.]* -m )?(pytest|unittest|mypy|pyright|flake8|pylint|black|ruff (check|format))/,
  /deno (test|lint|fmt|check)/,
  /cargo (build|check|clippy|fmt|test|nextest run)/,
  /go (build|fmt|test|vet)|golangci-lint run/,
  /(bundle exec |bin\/)?(rspec|rubocop|rails test|rake test)/,
  /(mix|dotnet|swift|mvn|gradle|\.\/mvnw|\.\/gradlew) test/,
  /git (add|commit)/,
].map(({ source }) => new RegExp(`^(${source})(?= |$)`));

/** The narrowest useful rule for a command, or none if any rule would let through more than a person has seen. */
export function ruleFor(wording: Wording): Rule | undefined {
  const [program, ...args] = withoutAssignments(wordsOf(wording.words.slice(wording.start).join(' ')));
  const name = programOf(program ?? '');
  const text = wholeOf(wording);
  const task = tasks.map((pattern) => pattern.exec(text)?.[0]).find(Boolean);
  if (task && wording.redirects.length === 0) return { rule: task, exact: false };
  const readsCodeFromInput =
    args.every((arg) => arg.startsWith('-')) || args.some((arg) => /^(-[is]?|\/dev\/.*)$/.test(arg));
  if (!program || wrappers.has(name) || (isInterpreter(name) && readsCodeFromInput)) return undefined;
  return { rule: text, exact: true };
}

export function describeRules(rules: Rule[], project: string): string {
  const each = rules.map(({ rule, exact }) => (exact ? `exactly \`${rule}\`` : `\`${rule}\` with any arguments`));
  return `${each.join(' and ')}, in ${project}`;
}

/** Checks the prefixes that a person gives in place of the suggested rules: together they must cover the commands. */
export function rulesInstead(prefixes: string[], commands: Wording[]): Rule[] {
  const shown = commands.map((each) => `\`${brief(wholeOf(each))}\``).join(' and ');
  const stray = prefixes.find((rule) => !commands.some((each) => covers(rule, each)));
  if (stray !== undefined) {
    throw new UsageError(
      `The rule "${stray}" does not cover ${shown}. Give its first words; no rule covers a redirect.`,
    );
  }
  const left = commands.find((each) => !prefixes.some((rule) => covers(rule, each)));
  if (left)
    throw new UsageError(`No rule covers \`${brief(wholeOf(left))}\`. Give one for it too, with another --rule.`);
  return prefixes
    .flatMap((text) => commandRule(text) ?? [])
    .map(({ text, pattern, form }) => ({
      rule: form === 'wildcard' ? text : wordsOf(pattern).map(quote).join(' '),
      exact: form === 'exact',
    }));
}
