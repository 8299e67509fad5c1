import type { DaemonApi } from '../../protocol/methods/index.ts';
import type { workspaceMethods } from '../../protocol/methods/workspaces.ts';
import { isWithin } from '../../system/paths.ts';
import type { Connection } from '../../system/rpc-server.ts';
import { Comparison } from '../contests/comparison.ts';
import { Contests } from '../contests/contests.ts';
import { judge } from '../contests/judge.ts';
import { Rewinds } from '../contests/rewinds.ts';
import { withAttachments } from '../runs/attach.ts';
import { enclosingRepository } from '../sandbox/repositories.ts';
import type { Services } from '../services.ts';
import { filesAmong, listFiles } from '../workspaces/plumbing/list-files.ts';
import type { HandlersOf } from './handlers.ts';

const progressTo = (connection: Connection<DaemonApi>) => (text: string) => connection.notify('progress', { text });

export function workspaceHandlers(services: Services): HandlersOf<typeof workspaceMethods> {
  const { forks, runs, overview } = services;
  const contests = new Contests(services, runs);
  const rewinds = new Rewinds(services, runs);
  const comparison = new Comparison(services, runs, overview);
  return {
    async 'conversation.fork'(params, connection) {
      const message = { ...params, conversation: services.conversations.resolve(params).id };
      const { ids, prompt } = await withAttachments(services, message, (attached) =>
        forks.fork(message, progressTo(connection), attached),
      );
      return { forks: ids.map((id) => overview.get(id)), prompt, warnings: forks.warningsOf(ids) };
    },
    async 'conversation.race'(params, connection) {
      const { race, ids } = await withAttachments(services, params, (attached) =>
        forks.race(params, progressTo(connection), attached),
      );
      return {
        race: overview.get(race),
        contestants: ids.map((id) => overview.get(id)),
        warnings: forks.warningsOf(ids),
      };
    },
    'workspace.compare': (params, connection) => comparison.compare(params, connection.closed, progressTo(connection)),
    'workspace.judge': (params, { closed }) => judge(services, params, closed),
    'workspace.diff': (params) => contests.diff(params),
    'workspace.files'({ among, ...target }) {
      const { workspace } = services.conversations.resolve(target);
      return among
        ? filesAmong(workspace, among)
        : listFiles(enclosingRepository(workspace).tree ?? workspace, workspace);
    },
    'workspace.pick': (params) => contests.pick(params),
    'workspace.undo': (params) => contests.undo(params),
    'workspace.redo': (params) => rewinds.redo(params),
    'conversation.rewind': (params) => rewinds.rewind(params),
    'workspace.recalls': ({ cwd }) =>
      services.store.recalls
        .all()
        .filter(({ home }) => cwd === undefined || isWithin(home, cwd))
        .map(({ id, at, home, what, removed, files, commits }) => ({
          id,
          at,
          project: home,
          what,
          removed,
          files,
          commits,
        })),
    'workspace.recall': (params) => contests.recall(params),
    'workspace.forget': (params) => contests.forget(params),
  };
}
