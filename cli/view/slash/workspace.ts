import { UsageError } from '../../../base/errors.ts';
import { visibleLine } from '../../../base/visible.ts';
import { describeBuiltOn } from '../../../protocol/built-on.ts';
import type { Revised } from '../../../protocol/methods/workspaces.ts';
import { caller } from '../../client/connect.ts';
import { withAnswers } from '../../client/uncertain.ts';
import { ago, plural } from '../../print/format.ts';
import { gitRemarks } from '../../print/git-remarks.ts';
import { standingsText } from '../../print/standings.ts';
import { diffDocument, diffStat, filesOf, parseDiff } from '../draw/diff.ts';
import { documentOf, joinDocuments } from '../draw/document.ts';
import { Pager } from '../pager.ts';
import { pick } from '../picker.ts';
import { clean, styleEach, wrap } from '../text.ts';
import { warn } from '../theme.ts';
import { askInView } from './ask-uncertain.ts';
import { type Context, knownModels, type SlashCommand } from './command.ts';

/** A note has room for about this many. */
const MAX_NAMED = 8;

const PARTS = ['files', 'conversation'] as const;

const named = (files: string[]) =>
  files.slice(0, MAX_NAMED).join(', ') + (files.length > MAX_NAMED ? ` and ${files.length - MAX_NAMED} more` : '');

/** People quote a prompt here as they would in a shell. */
const unquoted = (text: string) => text.replace(/^(["'])((?:(?!\1).)*)\1$/s, '$2');

function report(headline: string, outcome: Omit<Revised, 'conversation' | 'what'>): string {
  const { files, recall, lost = [], warnings = [] } = outcome;
  const skipped = outcome.skipped.filter((name) => !lost.includes(name));
  const changed = files.length > 0 ? `${plural(files.length, 'file')} changed: ${named(files)}` : 'No file changed.';
  return [
    `${headline}. ${changed}`,
    skipped.length > 0 && `Left alone: ${named(skipped)}`,
    lost.length > 0 && `Deleted, and in no checkpoint: ${named(lost)}`,
    ...gitRemarks(outcome),
    ...warnings,
    recall !== null && `\`agt recall ${recall}\` gets back what it removed.`,
  ]
    .filter(Boolean)
    .join('\n');
}

async function rewind(
  { view, session, fillInput }: Context,
  how: { to?: number; only?: (typeof PARTS)[number] },
): Promise<string> {
  const params = { conversation: session.id, ...how, caller: caller() };
  const rewound = await withAnswers(
    (choice) => view.link.call('conversation.rewind', { ...params, ...choice }),
    askInView(view),
  );
  if (how.only !== 'files') fillInput(rewound.message ?? '');
  return report('Rewound; /redo returns', rewound);
}

/** Asks which message to go back to, and what to take back. */
export async function pickAndRewind(context: Context): Promise<void> {
  const { view, session } = context;
  const messages = await view.stage.holdInput(view.link.call('conversation.messages', { conversation: session.id }));
  if (messages.length === 0) return view.say('There is no message to rewind to.');
  const items = messages.map(({ entry, at, text }) => ({ label: text, detail: ago(at), value: entry }));
  const to = await pick(view, { title: 'Rewind to before which message?', items });
  const parts = [
    { label: 'The conversation and the files', value: {} },
    ...PARTS.toReversed().map((only) => ({ label: `Only the ${only}`, value: { only } })),
  ];
  const how = to && (await pick(view, { title: 'Take back what?', items: parts }));
  if (how) view.say(await rewind(context, { to, ...how }));
}

export const workspaceCommands: Record<string, SlashCommand> = {
  diff: {
    summary: 'Show what this conversation changed',
    async run({ view, session }) {
      const {
        patch,
        files,
        skipped,
        whole,
        warnings: stale = [],
      } = await view.link.call('workspace.diff', { conversation: session.id });
      const lines = parseDiff(patch);
      const uncertain = files.flatMap(({ path, uncertain }) => (uncertain ? path : []));
      const gaps = [
        ...stale,
        uncertain.length > 0 && `Somebody else may have changed these, so /undo asks about them: ${named(uncertain)}`,
        skipped.length > 0 && `Changed, but too big, unreadable or ignored: ${named(skipped)}`,
        !whole && 'Some runs have no snapshots, so their changes are missing here.',
      ].filter((gap) => gap !== false);
      if (lines.length === 0) return gaps.join('\n') || 'No file has changed.';
      const warnings = documentOf(gaps, (gap, width) => [...styleEach(warn, wrap(clean(gap), width)), '']);
      const pages = filesOf(lines).map(([path, own], at) => ({
        title: visibleLine(path),
        figures: diffStat(own),
        document: at === 0 ? joinDocuments(warnings, diffDocument(own)) : diffDocument(own),
      }));
      view.stage.push(new Pager(view, pages, `Changes ${diffStat(lines)}`));
      return '';
    },
  },
  undo: {
    summary: 'Take back the file changes of the last run or pick',
    async run({ view, session }) {
      const undone = await withAnswers(
        (choice) => view.link.call('workspace.undo', { conversation: session.id, ...choice }),
        askInView(view),
      );
      return report(`Took back ${undone.what}`, undone);
    },
  },
  rewind: {
    argument: '[files|conversation]',
    summary: 'Go back to before your latest message, and edit it',
    choices: () => PARTS,
    async run(context, argument) {
      const only = PARTS.find((part) => part === argument);
      if (argument && !only) throw new UsageError('/rewind takes `files` or `conversation`, or nothing for both.');
      return rewind(context, { only });
    },
  },
  redo: {
    summary: 'Put back what /undo or /rewind took',
    async run({ view, session }) {
      const redone = await view.link.call('workspace.redo', { conversation: session.id });
      return report(`Put back ${redone.what}`, redone);
    },
  },
  fork: {
    argument: 'MODEL...',
    summary: 'Give other models the latest task, or with -p another',
    choices: knownModels,
    async run(context, argument) {
      const [, names = '', prompt] = /^(.*?)(?:(?:^|\s)(?:-p|--prompt)\s+(.*))?$/s.exec(argument) ?? [];
      const models = names.split(/\s+/).filter((word) => word && !['-m', '--model'].includes(word));
      if (models.length === 0) throw new UsageError('Name the models to fork to: /fork PROVIDER/MODEL');
      const params = { conversation: context.session.id, models, prompt: prompt && unquoted(prompt), caller: caller() };
      const { warnings } = await context.view.link.call('conversation.fork', params);
      context.sideBySide = true;
      return warnings.join('\n');
    },
  },
  compare: {
    argument: '[CHECK]',
    summary: 'Compare the contestants, running CHECK for each',
    async run({ view, session }, check) {
      const params = { conversation: session.id, check: check || undefined, caller: caller() };
      const text = standingsText(await view.link.call('workspace.compare', params));
      view.stage.push(new Pager(view, [{ title: 'Contestants', document: documentOf(text.split('\n'), wrap) }]));
      return '';
    },
  },
  pick: {
    summary: "Merge this contestant's changes, and stop its rivals",
    async run({ view, session }) {
      const picked = await withAnswers(
        (choice) => view.link.call('workspace.pick', { conversation: session.id, ...choice, caller: caller() }),
        askInView(view),
      );
      const commits = `\nIts ${plural(picked.commits ?? 0, 'commit')} stayed behind: /branch NAME keeps them.`;
      const builtOn = picked.built_on ? `\n${describeBuiltOn(picked.built_on)}` : '';
      return report(`Picked ${session.info.model}`, picked) + builtOn + (picked.commits ? commits : '');
    },
  },
  branch: {
    argument: 'NAME',
    summary: "Put this conversation's work on a new branch, and touch no file",
    async run({ view, session }, branch) {
      if (!branch) throw new UsageError('Give the name, as in /branch fix-login.');
      const made = await view.link.call('workspace.pick', { conversation: session.id, branch, caller: caller() });
      return `Made the branch ${made.branch}, with ${plural(made.commits ?? 0, 'commit')}.`;
    },
  },
};
