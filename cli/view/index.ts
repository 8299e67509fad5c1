import { AgtError, UsageError } from '../../base/errors.ts';
import type { ConversationInfo } from '../../protocol/shapes/conversation.ts';
import type { TerminalInfo } from '../../protocol/shapes/terminal.ts';
import { caller } from '../client/connect.ts';
import { handle } from '../print/format.ts';
import { loadGrammars } from './draw/highlight.ts';
import { Tile } from './panes/tile.ts';
import { HomeScene } from './scenes/home.ts';
import { MAX_TILES, TerminalScene } from './scenes/terminal.ts';
import { type Start, Welcome } from './scenes/welcome.ts';
import type { Creation } from './state/family.ts';
import type { Scene } from './tty/stage.ts';
import type { View } from './view.ts';

export { openRemoteViews, openView } from './machines.ts';

// Each `view…` function goes on until the person leaves, wherever they have gone meanwhile. It returns a parting line,
// if there is anything to come back to.

export async function viewHome(views: [View, ...View[]]): Promise<string | undefined> {
  const home = new HomeScene(views);
  await Promise.all(views.map(({ board }) => board.watch()));
  home.enter();
  return run(views[0], home, home);
}

export async function viewTerminals(
  view: View,
  [first, ...rest]: [TerminalInfo, ...TerminalInfo[]],
): Promise<string | undefined> {
  if (rest.length >= MAX_TILES) throw new UsageError(`At most ${MAX_TILES} terminals fit side by side. Name fewer.`);
  const tileOf = ({ address }: TerminalInfo) => new Tile(view, address, 'shared');
  const home = new HomeScene([view]);
  const scene = new TerminalScene(view, [tileOf(first), ...rest.map(tileOf)], 'detach');
  view.stage.title = `${scene.focus.name} · agt`;
  view.attempt(view.board.watch());
  const parting = await run(view, home, scene);
  const { name, gone } = scene.focus;
  if (home.visited) return parting;
  return gone ? `${name} has exited.` : `Detached. \`agt attach ${name}\` comes back.`;
}

/** `creation` is how the conversation was made, if this view made it. */
export async function viewConversation(
  view: View,
  info: ConversationInfo,
  creation?: Creation,
): Promise<string | undefined> {
  const home = new HomeScene([view]);
  const scene = home.turnTo(view, info, creation);
  view.attempt(view.board.watch());
  await scene.family.watch();
  await scene.open();
  return run(view, home, scene);
}

async function run(view: View, home: HomeScene, first: Scene): Promise<string | undefined> {
  const { stage, desk } = view;
  for (const { link } of desk.boards) {
    link.on('conversation.removed', ({ conversation }) => {
      const { isOpen, family } = home.conversation ?? {};
      if (!isOpen || conversation !== family?.root.id) return;
      const news = `${handle(family.root.info)} was deleted.`;
      if (!home.visited) return stage.fail(new AgtError(news));
      desk.goHome();
      view.say(news);
    });
  }
  setImmediate(() => view.attempt(loadGrammars()));
  await stage.run(first);

  await home.conversation?.dispose();
  if (!home.conversation?.isOpen || home.conversation.family.disposable) return undefined;
  const { root, contestants } = home.conversation.family;
  const goesOn = contestants.some(({ live }) => live) ? ' The run goes on.' : '';
  return `Detached.${goesOn} \`agt attach ${handle(root.info)}\` comes back.`;
}

/** Asks a person who has set up no model how they would like to start. Returns nothing if they leave. */
export async function chooseStart(view: View): Promise<Start | undefined> {
  const { model, providers, agents = [] } = await view.link.call('model.default', { caller: caller() });
  if (model) return 'conversation';
  const scene = new Welcome(view, providers, agents);
  await view.stage.run(scene);
  return scene.start;
}
