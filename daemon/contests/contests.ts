import { AgtError, UsageError } from '../../base/errors.ts';
import type { Params } from '../../protocol/methods/index.ts';
import type { Recalled, Revised } from '../../protocol/methods/workspaces.ts';
import type { Caller } from '../../protocol/shapes/conversation.ts';
import type { Conversation } from '../../storage/conversations.ts';
import { Halt } from '../core/halt.ts';
import { requirePerson } from '../runs/guard.ts';
import type { Runs } from '../runs/runs.ts';
import type { RunServices } from '../runs/services.ts';
import { scopeOf } from '../runs/setup.ts';
import { choiceOf } from '../workspaces/revisions/doubts.ts';
import { editedSince, withAdvice } from './advice.ts';
import { contestantsOf, ownerOf } from './family.ts';
import { filterLauncher } from './filters.ts';

/** Shows a conversation's changes, and settles whose the person's directory holds. */
export class Contests {
  constructor(
    private readonly services: RunServices,
    private readonly runs: Runs,
  ) {}

  async diff({ stat, encoding, ...target }: Params<'workspace.diff'>) {
    const named = ownerOf(this.services, target);
    const conversation = named.kind === 'race' ? this.#winnerOf(named, 'diff') : named;
    return this.services.workspaces.changes(conversation, async ({ patch, isWhole, uncertain }, warnings) => {
      const [bytes, files] = await Promise.all([stat ? patch.summary() : patch.bytes(), patch.files()]);
      return {
        conversation: conversation.id,
        patch: bytes.toString(encoding),
        files: files.map((file) => ({ ...file, uncertain: uncertain.get(file.path) })),
        skipped: patch.skipped,
        whole: isWhole,
        ...(warnings.length > 0 && { warnings }),
      };
    });
  }

  async pick({ caller, force = false, ask, take, branch, ...target }: Params<'workspace.pick'>): Promise<Revised> {
    const { conversations, workspaces } = this.services;
    if (caller) await requirePerson(this.services, caller, 'Picking a winner');
    const winner = ownerOf(this.services, target);
    const { id } = winner;
    const contestants = contestantsOf(this.services, winner);
    if (winner.kind === 'race') throw chooseOne(winner, contestants, 'pick');
    if (branch !== undefined) {
      const scope = scopeOf(this.services, id, requireCaller(caller));
      const launchFilter = (home: string, tmp: string, commands: string[]) =>
        filterLauncher(this.services, scope, home, tmp, commands);
      return workspaces.pickBranch(winner, { branch, force, env: scope.env, launchFilter });
    }
    if (!winner.origin && contestants.length === 1 && !this.services.store.workspaces.copyOf(id)) {
      throw new UsageError(
        `${winner.name ?? id} has no forks and works in ${winner.workspace} itself, so there is nothing to pick. \`agt fork\` starts rivals.`,
      );
    }
    if (winner.origin && this.runs.active(id)) {
      throw new AgtError(
        `${winner.name ?? id} is still running. Wait with \`agt wait ${id}\`, or end it with \`agt stop ${id}\`.`,
      );
    }
    const rivals = contestants.filter((rival) => rival.id !== id);
    const picking = async () => {
      const choice = choiceOf({ force, ask, take });
      const isContested = rivals.some((rival) => this.runs.active(rival.id));
      const trial = isContested ? await workspaces.pick(winner, { ...choice, trial: true }) : undefined;
      if (trial?.undecided) return trial;
      await Promise.all(rivals.map((rival) => this.runs.stop(rival.id, new Halt(`${id} was picked`))));
      return workspaces.pick(conversations.get(id), choice);
    };
    return withAdvice(
      picking(),
      `Set your own edits to them aside and pick again, or merge by hand: \`agt diff ${id} | git apply --reject\`.`,
    );
  }

  undo({ force, ask, take, except, ...target }: Params<'workspace.undo'>): Promise<Revised> {
    return withAdvice(
      this.services.workspaces.undo(ownerOf(this.services, target), { ...choiceOf({ force, ask, take }), except }),
      editedSince('undo'),
    );
  }

  async forget({ id, caller }: Params<'workspace.forget'>): Promise<{ what: string }> {
    await requirePerson(this.services, caller, 'Deleting what was kept');
    return this.services.workspaces.forget(id);
  }

  async recall({ id, to, patch, branch, caller }: Params<'workspace.recall'>): Promise<Recalled> {
    if (caller) await requirePerson(this.services, caller, 'Recalling work');
    const destination = {
      to,
      patch,
      branch: branch === undefined ? undefined : { name: branch, env: requireCaller(caller).env },
    };
    const advice = `\`agt recall ${id} --to DIR\` writes the files somewhere else.`;
    return withAdvice(this.services.workspaces.recall(id, destination), advice);
  }

  #winnerOf(race: Conversation, command: string): Conversation {
    const contestants = contestantsOf(this.services, race);
    const winner = contestants.find(({ origin }) => origin === null);
    if (!winner) throw chooseOne(race, contestants, command);
    return winner;
  }
}

function chooseOne({ id, name }: Conversation, contestants: Conversation[], command: string): UsageError {
  const choices = contestants.map((each) => `\`agt ${command} ${each.id}\` (${each.model})`).join(' or ');
  return new UsageError(`${name ?? id} is a race. Name one of its contestants: ${choices || 'it has none left'}.`);
}

function requireCaller(caller: Caller | undefined): Caller {
  if (!caller) throw new UsageError('A branch is made with the git config of `caller`. Pass one.');
  return caller;
}
