import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Options } from 'yargs';
import { visibleLine } from '../../base/visible.ts';
import { caller, connectIfRunning, type Daemon } from '../client/connect.ts';

export interface Candidate {
  value: string;
  about?: string;
}

/** An argument or a flag that takes a value, by the name that its command gives it. */
export interface Slot {
  name: string;
  command?: string;
  choices?: Options['choices'];
}

/** Bounds the wait, so that a stuck daemon does not hang the person's shell. */
const TIMEOUT_MS = 5000;
const MAX_ABOUT = 60;

type Source = (daemon: Daemon, slot: Slot) => Promise<Candidate[]>;

const conversations: Source = async (daemon) =>
  (await daemon.call('conversation.list', {})).flatMap(({ id, name, status, title }) =>
    (name ? [name, id] : [id]).map((value) => ({ value, about: `${status}: ${title}` })),
  );

const terminals: Source = async (daemon, { command }) => {
  const [all, owners] = await Promise.all([daemon.call('terminal.list', {}), daemon.call('conversation.list', {})]);
  // `--term` takes only a person's own terminals.
  const wanted = all.filter(({ conversation }) => command || conversation === null);
  return wanted.flatMap(({ address, name, conversation, state, foreground }) => {
    const owner = owners.find(({ id }) => id === conversation)?.name;
    const values = owner ? [`${owner}:${name}`, address] : [address];
    return values.map((value) => ({ value, about: `${state} ${foreground ?? ''}` }));
  });
};

const requests: Source = async (daemon, { command }) =>
  (await daemon.call('request.list', {}))
    .filter(({ kind }) => command === 'deny' || (kind === 'secret') === (command === 'answer'))
    .map(({ id, tool, input, reason }) => ({ value: id, about: `${tool}: ${input.command ?? input.path ?? reason}` }));

const machines: Source = async (daemon) => (await daemon.call('machine.list', {})).map(({ name }) => ({ value: name }));

const models: Source = async (daemon) =>
  (await daemon.call('model.list', { caller: caller(), offline: true })).models.map(({ id }) => ({ value: id }));

const providers: Source = async (daemon) =>
  (await daemon.call('model.default', { caller: caller(), offline: true })).providers.map((value) => ({ value }));

const mcpServers: Source = async (daemon) =>
  (await daemon.call('mcp.servers', {})).map(({ server }) => ({ value: `mcp:${server}` }));

/** By the name of a slot, or by its command and name. */
const sources: Record<string, Source[]> = {
  id: [conversations],
  ids: [conversations],
  'attach id': [conversations, terminals],
  term: [terminals],
  request: [requests],
  model: [models],
  judge: [models],
  on: [machines],
  provider: [providers],
  'login provider': [providers, mcpServers],
  'logout provider': [providers, mcpServers],
};

/** Never starts the daemon and never fails: at worst there is nothing to offer. */
export async function valuesOf(slot: Slot, remote: boolean): Promise<Candidate[]> {
  if (slot.choices) return slot.choices.map((choice) => ({ value: String(choice) }));
  if (remote && slot.name !== 'host') return [];
  const found = (slot.name === 'host' ? sshHosts() : ask(slot)).catch(() => []);
  const candidates = await Promise.race([found, sleep(TIMEOUT_MS, [])]);
  return candidates.map(({ value, about = '' }) => ({ value, about: visibleLine(about).slice(0, MAX_ABOUT) }));
}

async function ask(slot: Slot): Promise<Candidate[]> {
  const wanted = sources[`${slot.command} ${slot.name}`] ?? sources[slot.name];
  const daemon = wanted && (await connectIfRunning());
  return daemon ? (await Promise.all(wanted.map((source) => source(daemon, slot)))).flat() : [];
}

async function sshHosts(): Promise<Candidate[]> {
  const config = await readFile(join(homedir(), '.ssh/config'), 'utf8');
  const names = [...config.matchAll(/^\s*Host[ \t=]+([^#\n]*)/gim)].flatMap(([, line = '']) => line.split(/\s+/));
  return names.map((value) => ({ value }));
}
