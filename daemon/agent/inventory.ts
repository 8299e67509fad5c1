import { quote } from '../../base/shell-quote.ts';
import type { Resource } from '../../protocol/methods/setup.ts';
import type { Config } from '../config/schema.ts';
import type { Scope } from '../core/scope.ts';
import { tokensIn } from '../models/tokens.ts';
import { describeGap } from '../policy/rules/gaps.ts';
import type { Skipped } from '../resources/found.ts';
import type { Hook } from '../resources/hooks.ts';
import type { Resources } from '../resources/resources.ts';
import { consentTo, needsTrust, type Trustable } from '../resources/trust.ts';
import { unreadFiles } from '../resources/unread.ts';
import { setupPieces } from './setup-prompt.ts';

/** Everything that was found, for a person. Paths are as in `workspace`. */
export function inventory(
  resources: Resources,
  { config, redact }: Pick<Scope, 'config' | 'redact'>,
  workspace: string,
  window: number | null,
): Resource[] {
  const costs = new Map(
    setupPieces(resources, workspace, window, redact).map(({ path, text }) => [path, tokensIn(text)]),
  );
  const row = (
    kind: Resource['kind'],
    { name, path }: { name: string; path: string },
    more?: Partial<Resource>,
  ): Resource => ({
    ...{ kind, name, path: resources.pathIn(workspace, path), tokens: costs.get(path) ?? 0, status: 'loaded' },
    ...more,
  });
  const standing = (item: Trustable): Partial<Resource> => {
    if (!needsTrust(item)) return {};
    const trusted = resources.isTrusted(item);
    const { digest } = resources.trust.identify(item);
    const reason = `\`agt trust\` lets it ${'event' in item || 'written' in item ? 'run' : 'count'}`;
    return trusted ? { digest } : { digest, status: 'untrusted', reason, declined: trusted === false };
  };
  const hookRow = (hook: Hook) => {
    const off = resources.disabledBy(hook);
    const shown = row('hook', hook, { detail: describeHook(hook), ...standing(hook) });
    return off
      ? { ...shown, status: 'skipped' as const, reason: `${resources.pathIn(workspace, off.path)} has disableAllHooks` }
      : shown;
  };
  const skippedRow = ({ guard, unsupported, ...each }: Skipped) => {
    const waiver = guard && consentTo('waiver', { ...each, guard });
    return row(each.kind, each, {
      ...{ status: unsupported ? 'skipped' : 'error', reason: redact(each.reason), tokens: 0 },
      ...(waiver && { waiver: resources.trust.identify(waiver).digest, waived: resources.trust.answerTo(waiver) }),
    });
  };
  const found = [
    resources.instructions(),
    resources.skills(),
    resources.commands(),
    resources.agents(),
    resources.hooks(),
    resources.servers(),
    resources.rules(),
  ];
  const rows = [
    ...resources.instructions().items.map((each) => row('instructions', each)),
    ...resources
      .skills()
      .items.map((each) =>
        row('skill', each, { detail: each.description, hint: each.forPerson ? each.hint : undefined }),
      ),
    ...resources.commands().items.map((each) => row('command', each, { detail: each.description, hint: each.hint })),
    ...resources.agents().items.map((each) => row('agent', each, { detail: each.description })),
    ...resources.hooks().items.map(hookRow),
    ...resources.switches.map((each) =>
      row('hook', each, { detail: "Turns the project's hooks off", ...standing(each) }),
    ),
    ...resources.rules().items.map((each) => row('rules', each, { detail: each.text, ...standing(each) })),
    // The config's variables and headers may hold a secret as it is.
    ...Object.entries(config.mcp).map(([name, { command }]) =>
      row('mcp', { name, path: resources.places.paths.config }, { detail: command?.[0] }),
    ),
    ...resources
      .servers()
      .items.map((each) => row('mcp', each, { detail: describeServer(each.written), ...standing(each) })),
    ...[...found.flatMap(({ skipped }) => skipped), ...unreadFiles(resources)].map(skippedRow),
  ];
  return rows.map((each) => ({ ...each, detail: each.detail && redact(each.detail) }));
}

const word = (text: string) => (/^[\w@%+=:,./${}-]+$/.test(text) ? text : quote(text));

const assignments = (env: Record<string, string> = {}) =>
  Object.entries(env).map(([name, value]) => `${word(name)}=${word(value)}`);

const describeHook = ({ env, command, args = [] }: Hook) => [...assignments(env), command, ...args.map(word)].join(' ');

/** With its variables and headers, which decide what it runs and which secrets it gets. */
function describeServer({ command, url, env, headers = {} }: Config['mcp'][string]): string {
  const sent = Object.entries(headers).map(([name, value]) => `-H ${quote(`${name}: ${value}`)}`);
  return (command ? [...assignments(env), ...command.map(word)] : [url, ...sent]).join(' ');
}

/** `agt context` has the rest. */
const MAX_GUARDS_TOLD = 5;

/** What a run warns of: files that are broken, guards that cannot run, and what would run if it were trusted. */
export function warningsOf(resources: Resources, workspace: string): string[] {
  const found = [
    resources.instructions(),
    resources.skills(),
    resources.agents(),
    resources.hooks(),
    resources.servers(),
    resources.rules(),
  ];
  const broken = found.flatMap(({ skipped }) => skipped).filter(({ unsupported, guard }) => !unsupported && !guard);
  const [first] = broken;
  const untrusted = [...resources.hooks().items, ...resources.servers().items].filter(
    (item) => !resources.isTrusted(item),
  );
  const files = [...new Set(untrusted.map((item) => resources.trust.identify(item).file))].join(' and ');
  const unusable = [...resources.rules().gaps, ...resources.hooks().gaps].filter(
    (gap) => !resources.trust.answerTo(consentTo('waiver', gap)),
  );
  const others = broken.length > 1 ? ` \`agt context\` names ${broken.length - 1} more.` : '';
  return [
    first && `${resources.pathIn(workspace, first.path)} is skipped: ${first.reason}.${others}`,
    files && `What ${files} would run is skipped, since it is not trusted as it now is. \`agt trust\` shows it.`,
    ...unusable.slice(0, MAX_GUARDS_TOLD).map((gap) => `${describeGap(gap, resources)}.`),
  ].filter((text): text is string => Boolean(text));
}
