import { join } from 'node:path';
import type { AuthenticateRequest } from '@agentclientprotocol/sdk/unstable';
import type { Environment } from '../../../base/environment.ts';
import type { ScriptSpec } from '../../../protocol/machine.ts';
import { expandHome, homeOf } from '../../../system/home.ts';
import type { Rule } from '../../config/rules.ts';
import type { Action } from '../../core/action.ts';
import type { Reported } from '../calls.ts';

/** A directory in which an agent keeps its set-up and its state: `below` the one that `variable` names. */
export interface StateDirectory {
  variable: string;
  usual: string;
  below?: string;
  /** Other programs go by the variable too, so in a sandbox it must name a directory that they can write. */
  isCommon?: boolean;
  /** Entries that hold past work, or that the agent must write. A sandbox has its own, and reads all the others. */
  private?: RegExp;
  /** Files whose hooks may name a script that lies in a private entry. */
  hookFiles?: string[];
  /** Directories inside its set-up that hooks must be able to write. A sandbox has its own. */
  hookData?: string[];
  login?: Login;
  /** Files that the agent both needs and writes, by name, with the text that a sandbox's copy starts from. */
  copies?(env: Environment, workspace: string): Record<string, string | undefined>;
}

export interface Login {
  file: string;
  /** The hosts that take a refresh token only once. */
  renewedAt?: string[];
  /** The directory that the agent makes beside the file while it renews. */
  lock?: string;
}

/** What agt wants of an agent that it is about to start. */
export interface Wishes {
  /** False when agt's terminals take the place of its own shell. */
  shell: boolean;
  /** agt's deny and ask rules. It must hear of the calls that these cover, even if the agent's own rules allow them. */
  rules: Record<'deny' | 'ask', Rule[]>;
  env: Environment;
  workspace: string;
  /** There a guard of the person's can fail through no fault of its own, and must then stop the call. */
  sandboxed: boolean;
  readOnly: boolean;
  /** agt must hear of every command and read, to stop those that would show a secret file. */
  guardsSecrets: boolean;
  /** A shell command for a `PreToolUse` hook, which puts the call to agt. */
  hook: string;
  /** Writes a file that the agent can read and not change, and returns its path. */
  file(name: string, text: string): string;
}

export type SkippedHook = Pick<ScriptSpec, 'text' | 'seconds' | 'input' | 'env'>;

export interface AgentSetUp {
  env?: Environment;
  args?: string[];
  /** Files that its sandbox shows in place of others. */
  replacements?: { at: string; from: string }[];
  /** The `_meta` of its session. */
  meta?: Record<string, unknown>;
  /** Tried if it says that it is not signed in. */
  signIn?(): AuthenticateRequest;
  /** The person's hooks for a call, which the agent would run by itself and does not under agt. */
  skippedHooks?(call: Reported, action: Action, cwd: string): SkippedHook[];
}

export interface AgentRow {
  command: string[];
  install?: string;
  login?: string;
  /** The variables that it gets, of those that hold keys. */
  keys: string[];
  state: StateDirectory[];
  /** The hosts that it needs in order to work and to renew its login. They are asked for together. */
  hosts?(env: Environment): string[];
  /** Its own mode where a person must be asked, and where it is confined or has leave to do anything. */
  modes?: { asking: string; free: string };
  /** Whether it is given `Wishes.hook`, because it cannot be made to ask about every call. */
  isHooked?: boolean;
  /** The project's files that it loads only with trust, each with the sign that it runs code, and its own record of trust. */
  trust?: { files: Record<string, RegExp>; isGiven(env: Environment, workspace: string): boolean };
  setUp?(wishes: Wishes): AgentSetUp;
}

/** Where the person has this directory. */
export const pathOf = ({ variable, usual, below = '' }: StateDirectory, env: Environment): string =>
  join(env[variable] || expandHome(usual, homeOf({ env })), below);
