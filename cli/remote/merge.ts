import type { Readable } from 'node:stream';
import { AgtError, messageOf, UsageError } from '../../base/errors.ts';
import { visibleLine } from '../../base/visible.ts';
import type { ConversationInfo } from '../../protocol/shapes/conversation.ts';
import type { RequestInfo } from '../../protocol/shapes/request.ts';
import { conversationTable } from '../print/conversations.ts';
import { print, printJson, say } from '../print/output.ts';
import { err, out } from '../print/style.ts';
import { howToAnswer, showRequest } from '../requests/show.ts';
import { agtScript, GREETING } from './script.ts';
import { exitCodeOf, explain, ssh, UNATTENDED } from './ssh.ts';

/** How long to wait for a host that connects but stays silent. Its daemon may have to start first. */
const ANSWER_SECONDS = 60;
/** Enough for `ls --all` of some 50,000 conversations. */
const MAX_ANSWER = 64 * 1024 * 1024;

type From<Row> = Row & { host: string };

/** Lists several hosts as one. Each host that fails is named, and the others are still shown. */
export function merge(hosts: string[], args: string[]): Promise<number> {
  const [command, ...rest] = args.filter((arg) => arg !== '--json');
  const json = args.includes('--json');
  if (
    command === 'ls' &&
    rest.every((arg, at) => /^(-a|--all|--status(=.*)?)$/.test(arg) || rest[at - 1] === '--status')
  ) {
    return gather(hosts, [command, ...rest], json ? printJson : printConversations, needingAPersonFirst);
  }
  if (command === 'pending' && rest.length === 0) {
    return gather(hosts, [command], json ? printJson : printRequests, oldestFirst);
  }
  throw new UsageError(
    'Only `home`, `pending`, and `ls` with `--all` or `--status` take several hosts. Give this command one --host.',
  );
}

async function gather<Row>(
  hosts: string[],
  args: string[],
  show: (rows: From<Row>[], complete: boolean) => void,
  order: (rows: From<Row>[]) => From<Row>[],
): Promise<number> {
  // Exit explicitly, so that every ssh is hung up on. Dying by signal would leave them running.
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => process.exit(1));
  const answers = await Promise.allSettled(hosts.map((host) => ask<Row>(host, args)));
  const failures = answers.filter((answer) => answer.status === 'rejected');
  const rows = answers.flatMap((answer) => (answer.status === 'fulfilled' ? answer.value : []));
  show(order(rows), failures.length === 0);
  for (const { reason } of failures) say(`${err.red('agt:')} ${visibleLine(messageOf(reason))}`);
  return failures.length > 0 ? 1 : 0;
}

async function ask<Row>(host: string, args: string[]): Promise<From<Row>[]> {
  const script = agtScript([...args, '--json'], { greet: 1, stdin: false });
  const child = ssh(host, script, UNATTENDED, ['ignore', 'pipe', 'pipe']);
  let late = false;
  const deadline = setTimeout(() => {
    late = child.kill('SIGHUP');
  }, ANSWER_SECONDS * 1000);
  const [stdout, stderr] = [collect(child.stdout), collect(child.stderr)];
  const code = await exitCodeOf(child);
  clearTimeout(deadline);

  if (late) throw new AgtError(`${host} did not answer within ${ANSWER_SECONDS} s. Try \`agt --host ${host} doctor\`.`);
  const said = stderr.text
    .trim()
    .split('\n')
    .at(-1)
    ?.replace(/^agt: /, '');
  if (code !== 0) throw new AgtError(explain(host, code, said) ?? `${host}: ${said || `exit code ${code}`}`);
  try {
    const rows: Row[] = JSON.parse(stdout.text.split(new RegExp(`${GREETING}\\d+\n`))[1] ?? '');
    return rows.map((row) => ({ ...row, host }));
  } catch {
    throw new AgtError(`${host} did not answer with a list. Check \`agt --host ${host} --version\`.`);
  }
}

function collect(stream: Readable | null): { text: string } {
  const collected = { text: '' };
  stream?.setEncoding('utf8').on('data', (text) => {
    if (collected.text.length < MAX_ANSWER) collected.text += text;
  });
  return collected;
}

/** As on one host: whole families, by their most urgent member and then the newest first. */
function needingAPersonFirst(rows: From<ConversationInfo>[]): From<ConversationInfo>[] {
  const families: From<ConversationInfo>[][] = [];
  for (const row of rows) {
    const family = families.at(-1);
    if (family?.some(({ id, host }) => id === row.parent && host === row.host)) family.push(row);
    else families.push([row]);
  }
  const urgency = (family: ConversationInfo[]) =>
    Math.max(...family.map(({ status }) => ['running', 'interrupted', 'waiting'].indexOf(status)));
  const updated = (family: ConversationInfo[]) => family[0]?.updated ?? 0;
  return families.sort((a, b) => urgency(b) - urgency(a) || updated(b) - updated(a)).flat();
}

const oldestFirst = (rows: From<RequestInfo>[]) => rows.toSorted((a, b) => a.opened - b.opened);

function printConversations(rows: From<ConversationInfo>[], complete: boolean): void {
  if (rows.length > 0) print(conversationTable(rows, [{ title: 'HOST', cell: ({ host }) => host }]));
  else if (complete) say('No conversations.');
}

function printRequests(rows: From<RequestInfo>[], complete: boolean): void {
  const show = (row: From<RequestInfo>) =>
    `${out.bold(`On ${row.host}:`)}\n${showRequest(row, out)}\n${howToAnswer(row).replaceAll('agt ', `agt --host ${row.host} `)}`;
  if (rows.length > 0) print(rows.map(show).join('\n\n'));
  else if (complete) say('Nothing waits for you.');
}
