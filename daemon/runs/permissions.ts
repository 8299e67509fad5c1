import { realpathSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { attempt, UsageError } from '../../base/errors.ts';
import type { Caller, RunOptions } from '../../protocol/shapes/conversation.ts';
import type { Conversation } from '../../storage/conversations.ts';
import { expandHome, homeOf } from '../../system/home.ts';
import { HOST_FORMS, isHostPattern } from '../config/hosts.ts';
import { faultOf } from '../config/rules.ts';
import { type Permissions, permissionKinds, permissionsOf } from '../core/permissions.ts';

/** A conversation's `permissions` once these options apply. Each list that is given replaces the one that it had. */
export function mergePermissions(
  { allow, allow_host, add_dir }: RunOptions,
  caller: Caller,
  current?: Partial<Pick<Conversation, 'permissions'>>,
): string | null {
  const before = permissionsOf(current);
  const after: Permissions = {
    allow: allow?.map(checkedRule) ?? before.allow,
    allow_host: allow_host?.map(checkedHost) ?? before.allow_host,
    add_dir: add_dir?.map((path) => checkedDirectory(path, caller)) ?? before.add_dir,
  };
  return permissionKinds.some((kind) => after[kind].length > 0) ? JSON.stringify(after) : null;
}

function checkedRule(rule: string): string {
  const fault = faultOf(rule, 'allow');
  if (!fault) return rule;
  throw new UsageError(`--allow takes a rule, and "${rule}" ${fault}.`);
}

function checkedHost(host: string): string {
  if (isHostPattern(host)) return host;
  throw new UsageError(`--allow-host takes ${HOST_FORMS}, not "${host}".`);
}

function checkedDirectory(given: string, caller: Caller): string {
  const path = resolve(caller.cwd, expandHome(given, homeOf(caller)));
  if (attempt(() => statSync(path).isDirectory())) return realpathSync(path);
  throw new UsageError(`--add-dir takes a directory, and ${path} is not one. Correct it, or create it first.`);
}
