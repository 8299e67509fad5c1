import { homedir } from 'node:os';
import { expandHome } from '../../../system/home.ts';
import { caller, workingDirectory } from '../../client/connect.ts';
import { pick } from '../picker.ts';
import type { Creation } from '../state/family.ts';
import { placeOf, projectOf } from '../state/listing.ts';
import type { View } from '../view.ts';

interface Project {
  view: View;
  path: string;
}

/** Two runs in one directory would trip over each other's edits. */
const isBusy = ({ view, path }: Project) =>
  [...view.board.conversations.values()].some(
    ({ workspace, kind, status }) =>
      workspace === path && kind !== 'race' && (status === 'running' || status === 'waiting'),
  );

/** Asks where a new conversation should work: `first`, a project that has had one, or any directory. */
export async function pickProject(
  views: [View, ...View[]],
  first?: Project,
): Promise<{ view: View; creation: Creation } | undefined> {
  const view = first?.view ?? views[0];
  const known = views
    .flatMap((each) =>
      [...each.board.conversations.values()].map((info) => ({ view: each, path: projectOf(info), time: info.updated })),
    )
    .sort((a, b) => b.time - a.time);
  const here = view.link.remote ? [] : [{ view, path: workingDirectory() }];
  const item = (value: Project) => ({
    label: placeOf(value.view.board, value.path),
    detail: isBusy(value) ? 'in a copy, as a run is at work there' : '',
    value,
  });
  const unique = new Map(
    [...(first ? [first] : []), ...here, ...known].map((each) => [placeOf(each.view.board, each.path), each]),
  );
  const chosen = await pick(view, {
    title: 'A new conversation, in which directory?',
    items: [...unique.values()].map(item),
    other: (typed) =>
      /^(\/|~(\/|$))/.test(typed)
        ? item({ view, path: view.link.remote ? typed : expandHome(typed, homedir()) })
        : undefined,
  });
  return (
    chosen && {
      view: chosen.view,
      creation: { workspace: chosen.path, copy: isBusy(chosen), ephemeral: true, caller: caller() },
    }
  );
}
