import { findPaths } from '../../system/paths.ts';
import type { Scope } from '../core/scope.ts';
import { secretOptionsIn } from '../core/secret-patterns.ts';
import { secretsIn } from '../models/credentials.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import type { ChannelOpener } from './channel.ts';
import { httpChannel } from './http.ts';
import { awayFromProject } from './npx.ts';
import { Bearer } from './oauth/bearer.ts';
import type { SignIns } from './oauth/sign-ins.ts';
import type { Settings } from './settings.ts';
import { stdioChannel } from './stdio.ts';

/** How a server is run or reached for a scope. The scope's redactor learns every secret that the server is given. */
export function channelOpener(
  name: string,
  settings: Settings,
  scope: Scope,
  signIns: SignIns,
  sandbox: Sandbox,
): ChannelOpener {
  const { env, redact } = scope;
  if ('command' in settings) {
    redact.learn(settings.env);
    const line = JSON.stringify(settings.command);
    for (const { start, end } of secretOptionsIn(line)) redact.learn({ TOKEN: line.slice(start, end) });
    const { command, cwd, confined, startsOutsideProject } = settings;
    return async () => {
      const plain = { argv: command, cwd, env: { ...env, PWD: cwd, ...settings.env } };
      const started = startsOutsideProject ? awayFromProject(findPaths(), plain) : plain;
      const launch = confined ? await sandbox.confine(scope, started, confined) : started;
      return () => stdioChannel(command[0] ?? '', launch);
    };
  }
  const hide = (secret: string) => redact.learn({ TOKEN: secret });
  for (const secret of secretsIn(settings.headers)) hide(secret);
  const hasOwnToken = Object.keys(settings.headers).some((header) => header.toLowerCase() === 'authorization');
  return async () => () =>
    httpChannel(settings, env, hasOwnToken ? undefined : new Bearer(name, settings.url, signIns, env, hide));
}
