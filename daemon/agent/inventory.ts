import { quote } from '../../base/shell-quote.ts';
import type { Resource } from '../../protocol/methods/setup.ts';
import type { Config } from '../config/schema.ts';
import type { Scope } from '../core/scope.ts';
import { tokensIn } from '../models/tokens.ts';
import type { Resources, Runnable } from '../resources/resources.ts';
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
  const standing = (item: Runnable): Partial<Resource> => {
    if ('personal' in item && item.personal) return {};
    const [trusted, { digest }] = [resources.isTrusted(item), resources.identify(item)];
    return trusted
      ? { digest }
      : { digest, status: 'untrusted', reason: '`agt trust` lets it run', declined: trusted === false };
  };
  const found = [
    resources.instructions(),
    resources.skills(),
    resources.commands(),
    resources.agents(),
    resources.hooks(),
    resources.servers(),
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
    ...resources
      .hooks()
      .items.map((each) =>
        row('hook', each, { detail: [each.command, ...(each.args ?? []).map(word)].join(' '), ...standing(each) }),
      ),
    // The config's variables and headers may hold a secret as it is.
    ...Object.entries(config.mcp).map(([name, { command }]) =>
      row('mcp', { name, path: resources.places.paths.config }, { detail: command?.[0] }),
    ),
    ...resources
      .servers()
      .items.map((each) => row('mcp', each, { detail: describeServer(each.written), ...standing(each) })),
    ...found.flatMap(({ skipped }) =>
      skipped.map((each) => row(each.kind, each, { status: 'error', reason: each.reason, tokens: 0 })),
    ),
  ];
  return rows.map((each) => ({ ...each, detail: each.detail && redact(each.detail) }));
}

const word = (text: string) => (/^[\w@%+=:,./${}-]+$/.test(text) ? text : quote(text));

/** With its variables and headers, which decide what it runs and which secrets it gets. */
function describeServer({ command, url, env = {}, headers = {} }: Config['mcp'][string]): string {
  const variables = Object.entries(env).map(([name, value]) => `${word(name)}=${word(value)}`);
  const sent = Object.entries(headers).map(([name, value]) => `-H ${quote(`${name}: ${value}`)}`);
  return (command ? [...variables, ...command.map(word)] : [url, ...sent]).join(' ');
}

/** What a run warns of: files that are broken, and what would run if it were trusted. */
export function warningsOf(resources: Resources, workspace: string): string[] {
  const found = [
    resources.instructions(),
    resources.skills(),
    resources.agents(),
    resources.hooks(),
    resources.servers(),
  ];
  const broken = found.flatMap(({ skipped }) => skipped).filter(({ unsupported }) => !unsupported);
  const [first] = broken;
  const untrusted = resources.shipped.filter((item) => !resources.isTrusted(item));
  const files = [...new Set(untrusted.map((item) => resources.identify(item).file))].join(' and ');
  const others = broken.length > 1 ? ` \`agt context\` names ${broken.length - 1} more.` : '';
  return [
    first && `${resources.pathIn(workspace, first.path)} is skipped: ${first.reason}.${others}`,
    files && `What ${files} would run is skipped, since it is not trusted as it now is. \`agt trust\` shows it.`,
  ].filter((text): text is string => Boolean(text));
}
