import * as z from 'zod';
import { KEPT_DAYS } from '../limits.ts';
import { files } from '../shapes/attachment.ts';
import { Caller, ConversationInfo, Prompt, RunOptions, reference, Status, target } from '../shapes/conversation.ts';
import { DOUBTS, type Doubt } from '../shapes/doubt.ts';
import { Usage } from '../shapes/entry.ts';
import { method } from './define.ts';

/** Each is a whole copy of the project. More would not fit side by side either. */
const MAX_CONTESTANTS = 16;
/** A day. */
const MAX_CHECK_SECONDS = 86_400;

const models = z.array(z.string().min(1)).min(1).max(MAX_CONTESTANTS, `at most ${MAX_CONTESTANTS} can start at once`);
const check = z.string().refine((text) => text.trim() !== '', 'is empty. Give a command, such as "npm test"');
const force = z.boolean().optional().describe("also take back changes that may not be the run's own");
const skipped = z.array(z.string()).describe("files that were left alone: in no snapshot, or not the run's doing");

const warnings = z.array(z.string()).describe('what the person should know about the copies');

const except = z.array(z.string().startsWith('/')).optional().describe('files and directories to leave as they are');
const branch = z.string().min(1).optional().describe("a new branch in the person's repository; it needs `caller`");

const doubt = z
  .enum(Object.keys(DOUBTS) as Doubt[])
  .describe(
    "why it may be another's: it may be a save during a long command, a job was alive, another conversation was at work, it was moved in, git changed it too, a pulled commit changes the same lines, it is ignored and has been rewritten or is open, or a checkpoint is missing",
  );

const UncertainFile = z
  .object({
    path: z.string(),
    reason: doubt,
    command: z.string().nullable().describe('what was running, if that is known'),
  })
  .meta({ id: 'UncertainFile' });
export type UncertainFile = z.infer<typeof UncertainFile>;

/** What to do about changes that may not be the run's own. */
const choice = {
  force,
  ask: z.boolean().optional().describe('if there are uncertain files, change nothing and answer with `undecided`'),
  take: z.array(z.string()).optional().describe('the uncertain files to take back too, by their paths in `doubts`'),
};

const outcome = {
  files: z.array(z.string()),
  directories: z.array(z.string()).describe('made, removed, or given another mode'),
  skipped,
  uncertain: z.array(z.string()).describe('those of `skipped` that `force` would take back'),
  doubts: z.array(UncertainFile).optional().describe('why files are uncertain'),
  undecided: z.literal(true).optional().describe('nothing was changed: call again with `take`, which may be empty'),
  lost: z
    .array(z.string())
    .optional()
    .describe('those of `skipped` that were ignored and deleted, and that no checkpoint holds'),
  index: z.array(z.string()).optional().describe("files whose entries in git's index it changed"),
  stashes: z.array(z.string()).optional().describe('the messages of the stash entries that it put back'),
  head: z
    .object({ from: z.string(), to: z.string() })
    .optional()
    .describe("a move of HEAD to others' commits, which stays"),
  warnings: z
    .array(z.string())
    .optional()
    .describe('what else the person should know, such as what it could not do in git'),
  recall: z.number().nullable().describe('the id under which what it removed or overwrote is kept'),
};

const Revised = z
  .object({
    conversation: z.string().describe('whose run or pick it was'),
    what: z.string().describe('which run or pick, in words'),
    ...outcome,
    commits: z.number().optional().describe("for a pick: those that stay in the winner's copy, or are on `branch`"),
    branch: z.string().optional(),
    built_on: z
      .array(z.object({ commit: z.string(), repository: z.string().describe('empty, or the path of a nested one') }))
      .optional()
      .describe("for a pick: commits that the winner pulled or checked out, and that the person's HEAD lacks"),
  })
  .meta({ id: 'Revised' });
export type Revised = z.infer<typeof Revised>;

const Rewound = z.object({
  conversation: z.string(),
  what: z.string().describe('which message or step, in words'),
  entry: z.number().describe('the first one that it went back before'),
  message: z.string().nullable().describe('its text, if it is a message'),
  ...outcome,
});
export type Rewound = z.infer<typeof Rewound>;

const Recalled = z.object({
  what: z.string().describe('what had removed it'),
  ...outcome,
  commits: z.number(),
  branches: z.array(z.string()),
  patch: z.string().optional().describe('in base64'),
});
export type Recalled = z.infer<typeof Recalled>;

const Standing = z
  .object({
    id: z.string(),
    name: z.string().nullable(),
    model: z.string(),
    status: Status,
    reason: z.string().nullable(),
    role: z.enum(['original', 'copy', 'picked']),
    seconds: z.number(),
    usage: Usage,
    files: z.number(),
    added: z.number(),
    removed: z.number(),
    check: z.number().nullable().describe("the check's exit code"),
    check_output: z.string().nullable().describe('the end of what it printed'),
    rank: z.number().nullable().optional().describe('with `--judge`: 1 for the best, and null unless it passes'),
    verdict: z.string().nullable().optional(),
    warnings: z.array(z.string()).optional().describe('from a check that has just run'),
  })
  .meta({ id: 'Standing', description: "a contestant; the original's figures count from its latest fork" });
export type Standing = z.infer<typeof Standing>;

export const workspaceMethods = {
  'conversation.fork': method(
    'Starts one fork for each model, each in its own workspace.',
    {
      ...target,
      models: models.optional().describe("default: the original's"),
      prompt: Prompt.optional(),
      files,
      at: z.union([z.literal('start'), z.int()]).optional(),
      options: RunOptions.optional(),
      caller: Caller,
    },
    z.object({
      forks: z.array(ConversationInfo),
      prompt: z.string().describe('the message that each takes on'),
      warnings,
    }),
  ),
  'conversation.race': method(
    'Gives a new task to several models, each in its own copy of a directory.',
    {
      prompt: Prompt,
      files,
      models,
      name: z.string().optional(),
      workspace: z.string().optional().describe("default: the caller's directory"),
      tools: z.array(z.string()).optional(),
      check: check.optional().describe('kept for `workspace.compare`'),
      options: RunOptions.optional(),
      caller: Caller,
    },
    z.object({ race: ConversationInfo, contestants: z.array(ConversationInfo), warnings }),
  ),
  'workspace.compare': method(
    'A conversation and its forks. Checks run only given a `caller`, and only for those that are not running.',
    {
      ...target,
      check: check.optional(),
      check_timeout: z.number().positive().max(MAX_CHECK_SECONDS).optional().describe('seconds; default 600'),
      caller: Caller.optional(),
    },
    z.array(Standing),
  ),
  'workspace.judge': method(
    "Has a model rank contestants by their diffs. Its cost is added to their race's, or their original's.",
    { ...target, among: z.array(z.string()).max(26), model: z.string().min(1), caller: Caller },
    z.object({
      ranking: z.array(z.object({ id: z.string(), rank: z.number(), verdict: z.string() })),
      usage: Usage.nullable().describe('null if there were fewer than two to rank'),
    }),
  ),
  'workspace.diff': method(
    'What a conversation changed.',
    {
      ...target,
      stat: z.boolean().optional().describe('a summary in place of the patch'),
      encoding: z.enum(['utf8', 'base64']).optional().describe('only base64 keeps every byte'),
    },
    z.object({
      conversation: z.string(),
      patch: z.string(),
      files: z.array(
        z.object({ path: z.string(), added: z.number(), removed: z.number(), uncertain: doubt.optional() }),
      ),
      skipped,
      whole: z.boolean().describe('false if some of its runs have no snapshots'),
      warnings: z.array(z.string()).optional().describe('why the patch may be out of date'),
    }),
  ),
  'workspace.files': method(
    "The paths of a conversation's files that are not ignored, up to 50,000.",
    {
      conversation: reference,
      among: z
        .array(z.string())
        .max(1000)
        .optional()
        .describe('instead, those of these that are files in its directory'),
    },
    z.array(z.string()),
  ),
  'workspace.pick': method(
    "Stops a contestant's rivals, and puts its changes in the person's directory in place of theirs. With `branch`, only makes that.",
    { conversation: reference, ...choice, branch, caller: Caller.optional() },
    Revised,
  ),
  'workspace.undo': method(
    'Takes back the file changes of the last run or pick.',
    { ...target, ...choice, except },
    Revised,
  ),
  'workspace.redo': method('Puts back what `workspace.undo` or `conversation.rewind` last took.', target, Revised),
  'conversation.rewind': method(
    "Stops the run, and takes the transcript, the files and the shells back to just before a message or a call's step.",
    {
      ...target,
      to: z.int().positive().optional().describe("an entry; default: the person's latest message"),
      only: z.enum(['files', 'conversation']).optional(),
      ...choice,
      except,
      caller: Caller.optional(),
    },
    Rewound,
  ),
  'workspace.recalls': method(
    `What undo, pick, rewind and \`conversation.remove\` have removed in the last ${KEPT_DAYS} days, newest first.`,
    { cwd: z.string().optional().describe('only from the project around this directory') },
    z.array(
      z.object({
        id: z.number(),
        at: z.number(),
        project: z.string(),
        what: z.string(),
        removed: z.string().nullable().describe('the deleted conversation whose work it is'),
        files: z.number(),
        commits: z.number(),
      }),
    ),
  ),
  'workspace.recall': method(
    'Merges one of those back into its directory, unless it is to go elsewhere.',
    {
      id: z.int(),
      to: z.string().startsWith('/').optional().describe('a new or empty directory for the files'),
      patch: z.boolean().optional(),
      branch,
      caller: Caller.optional(),
    },
    Recalled,
  ),
  'workspace.forget': method(
    `Deletes one of those for good, before its ${KEPT_DAYS} days are over.`,
    { id: z.int(), caller: Caller },
    z.object({ what: z.string() }),
  ),
};
