import { join, resolve } from 'node:path';
import { attempt } from '../../../base/errors.ts';
import { runJob } from '../../../system/jobs.ts';
import { endpointOf } from '../../config/hosts.ts';
import { parseRule, type Rule, type RuleDecision, type RuleOf, withExceptions } from '../../config/rules.ts';
import type { Core } from '../../core/core.ts';
import { permissionsOf } from '../../core/permissions.ts';
import type { Scope } from '../../core/scope.ts';
import { type Resources, resourcesOf } from '../../resources/resources.ts';
import { type FileView, locate, shownWorkspace } from '../../sandbox/locate.ts';
import { MAX_PARSED_INLINE } from '../shell/grammar.ts';
import type { ClaudeCall } from './claude-call.ts';
import { firstMatch } from './match.ts';
import { pathTest } from './paths.ts';
import { fitsWildcard } from './wildcard.ts';

type Setting = Pick<Scope, 'config' | 'env'> & { conversation: FileView };

/** `directory` is where its paths start, and `path` the settings file that it is in. */
export type PlacedRule = Rule & { directory: string; path?: string };

export interface Match {
  rule: PlacedRule;
  /** A few words for a person, such as "it runs `rm x`". */
  why: string;
}

/** The rules that hold for a conversation: the config's, its own, and those in Claude Code's settings. */
export function rulesOf(core: Pick<Core, 'paths' | 'store'>, scope: Setting): Record<RuleDecision, Rules> {
  const resources = resourcesOf(core, scope);
  const list = (decision: RuleDecision, more: string[] = []) => {
    // An earlier version may have stored an `--allow` that is no rule now.
    const own = [...scope.config.rules[decision], ...more].flatMap(
      (text) => attempt(() => parseRule(text, decision)) ?? [],
    );
    const placed = withExceptions(own).map((rule) => ({ ...rule, directory: resources.places.root }));
    const inSettings = resources.activeRules().filter(({ name }) => name === decision);
    return new Rules([...placed, ...inSettings], resources, scope, decision !== 'allow');
  };
  return { deny: list('deny'), ask: list('ask'), allow: list('allow', permissionsOf(scope.conversation).allow) };
}

/** A list of rules, and what they cover. A hook's condition is a list of one. */
export class Rules {
  #pathTests: { rule: PlacedRule; test(path: string): boolean }[] | undefined;

  constructor(
    readonly all: PlacedRule[],
    private readonly resources: Resources,
    private readonly scope: Pick<Setting, 'conversation'>,
    /** Rules that forbid match loosely, and those that allow strictly. */
    private readonly forbids = true,
  ) {}

  get home(): string {
    return this.resources.places.home;
  }

  ofKind<Kind extends Rule['kind']>(kind: Kind): (PlacedRule & RuleOf<Kind>)[] {
    return this.all.filter((rule): rule is PlacedRule & RuleOf<Kind> => rule.kind === kind);
  }

  /** The first rule that covers a call, also by its file or its command. */
  async covering(call: ClaudeCall): Promise<Match | undefined> {
    const { command, file_path: path } = call.input;
    const byFile = typeof path === 'string' ? this.forFile(call.names, path) : undefined;
    const isCommand = typeof command === 'string' && call.names.includes('Bash');
    return this.forCall(call) ?? byFile ?? (isCommand ? this.forCommand(command) : undefined);
  }

  /** The first rule that covers a call by its tool, an argument or its URL. */
  forCall({ names, input }: ClaudeCall): Match | undefined {
    const whole = this.forTool(names) ?? this.#forArguments(names, input);
    if (whole) return { rule: whole, why: `it uses ${names[0]}` };
    const address = names.includes('WebFetch')
      ? String(input.url)
          .trim()
          .replace(/^(?![\w+.-]+:\/\/)/, 'https://')
      : '';
    const host = URL.canParse(address) ? endpointOf(new URL(address)).host : undefined;
    const rule = host && this.forHost(host);
    return rule ? { rule, why: `it fetches from ${host}` } : undefined;
  }

  /** A rule for every use of a tool. */
  forTool(names: string[]): PlacedRule | undefined {
    return this.ofKind('tool').find(({ tool }) => isFor(tool, names));
  }

  forHost(host: string): (PlacedRule & RuleOf<'domain'>) | undefined {
    return this.ofKind('domain').find(({ pattern }) => fitsWildcard(pattern, host));
  }

  async forCommand(text: string): Promise<Match | undefined> {
    const rules = this.ofKind('command');
    if (rules.length === 0) return undefined;
    const match = await (text.length > MAX_PARSED_INLINE
      ? runJob('firstMatch', [text, rules])
      : firstMatch(text, rules));
    const rule = match && rules[match.at];
    return rule && { rule, why: `it runs \`${match.command}\`` };
  }

  /** A rule that forbids holds for a link's name and for its target. One that allows must cover the target. */
  forFile(names: string[], path: string): Match | undefined {
    if (this.#tests.length === 0) return undefined;
    const { conversation } = this.scope;
    const written = resolve(shownWorkspace(conversation), path);
    const { shown = written, inside } = attempt(() => locate(conversation, path)) ?? {};
    // A copy may be shown at another path than the one that a rule spells out.
    const original = conversation.origin !== null && inside !== undefined ? [join(conversation.origin, inside)] : [];
    const paths = [shown, ...original, ...(this.forbids ? [written] : [])];
    const rule = paths.map((each) => this.forPath(names, each)).find(Boolean);
    return (
      rule && {
        rule,
        why: `it ${names.includes('Edit') || names.includes('Write') ? 'changes' : 'reads'} ${inside || shown}`,
      }
    );
  }

  /** For an absolute path, whose links are not followed. */
  forPath(names: string[], path: string): PlacedRule | undefined {
    // Whichever tool changes a file, a rule about changing it holds.
    return this.#tests.find(({ rule, test }) => isFor(rule.tool.replace('Write', 'Edit'), names) && test(path))?.rule;
  }

  #forArguments(names: string[], input: ClaudeCall['input']): PlacedRule | undefined {
    const given: ClaudeCall['input'] = {
      subagent_type: 'general-purpose',
      dangerouslyDisableSandbox: input.sandbox === false,
      ...input,
    };
    return this.ofKind('argument').find(
      ({ tool, key, pattern }) => isFor(tool, names) && key in given && fitsWildcard(pattern, String(given[key])),
    );
  }

  get #tests() {
    this.#pathTests ??= this.ofKind('path').map((rule) => {
      const workspace = shownWorkspace(this.scope.conversation);
      const anchors = { workspace, home: this.home, directory: this.resources.pathIn(workspace, rule.directory) };
      return { rule, test: pathTest(rule, anchors, this.forbids) };
    });
    return this.#pathTests;
  }
}

/** `Edit` stands for every tool that changes files, and `mcp__docs` for all of that server's. */
const isFor = (tool: string, names: string[]) =>
  names.some(
    (name) =>
      fitsWildcard(tool, name) ||
      (tool === 'Edit' && name === 'Write') ||
      (/^mcp__(?!.*__)/.test(tool) && name.startsWith(`${tool}__`)),
  );
