// Connects the view to this machine's daemon, or to those of others.
import { AgtError, messageOf, UsageError } from '../../base/errors.ts';
import { connect, type Daemon } from '../client/connect.ts';
import { Board } from './state/board.ts';
import { Link, type Remote } from './state/link.ts';
import { bad } from './theme.ts';
import { Stage } from './tty/stage.ts';
import { type Desk, View } from './view.ts';

const DEFAULT_KEYS = { terminal: 'ctrl+]', menu: 'ctrl+q' };

const newDesk = (readOnly: boolean): Desk => ({
  stage: new Stage(),
  keys: DEFAULT_KEYS,
  readOnly,
  boards: [],
  inSight: [],
  goHome() {},
});

export async function openView(daemon: Daemon, readOnly = false): Promise<View> {
  const view = join(newDesk(readOnly), daemon, await connect(undefined, { quiet: true }));
  await readKeys(view);
  return view;
}

/** A host that cannot be reached is named, and the others go on. */
export async function openRemoteViews(remotes: Remote[]): Promise<[View, ...View[]]> {
  const desk = newDesk(false);
  const tries = await Promise.allSettled(
    remotes.map(async (remote) => join(desk, await remote.dial(true), await remote.dial(false), remote)),
  );
  const [first, ...rest] = tries.flatMap((each) => (each.status === 'fulfilled' ? each.value : []));
  const problems = tries.flatMap((each) => (each.status === 'rejected' ? messageOf(each.reason) : [])).join('\n');
  if (!first) throw new AgtError(problems);
  await readKeys(first);
  if (problems) first.say(problems, bad);
  return [first, ...rest];
}

function join(desk: Desk, daemon: Daemon, forBoard: Daemon, remote?: Remote): View {
  const { stage } = desk;
  const notify = (text: string, about: string) =>
    (stage.tty.focused && desk.inSight.includes(about)) || stage.tty.notify(text);
  const board = new Board(new Link(forBoard, remote), stage.redraw, notify);
  desk.boards.push(board);
  return new View(desk, new Link(daemon, remote), board);
}

/** A mistake in the config must not keep a person from their terminals. */
async function readKeys(view: View): Promise<void> {
  const reading = view.link.call('config.keys', {}).then((keys) => {
    const terminal = usableKey('terminal', keys.terminal);
    const menu = usableKey('menu', keys.menu ?? DEFAULT_KEYS.menu);
    view.desk.keys = { terminal, menu: menu === terminal ? DEFAULT_KEYS.terminal : menu };
  });
  view.attempt(reading);
  await reading.catch(() => {});
}

/** With a key that no terminal sends, there would be no way out of a terminal. */
function usableKey(name: string, written: string): string {
  const key = written.toLowerCase();
  if (/^(ctrl\+([a-hkln-z\]\\_]|space)|alt\+[a-z]|f([1-9]|1[0-2]))$/.test(key)) return key;
  throw new UsageError(
    `keys.${name} cannot be "${written}". Use one like ctrl+b, alt+t or f12; for now it is ${name === 'menu' ? 'Ctrl+Q' : 'Ctrl+]'}.`,
  );
}
