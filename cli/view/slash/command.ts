import type { Resource } from '../../../protocol/methods/setup.ts';
import type { RunOptions } from '../../../protocol/shapes/conversation.ts';
import { caller } from '../../client/connect.ts';
import type { RequestCard } from '../panes/request.ts';
import type { Creation, Family } from '../state/family.ts';
import type { Session } from '../state/session.ts';
import type { View } from '../view.ts';

/** What a command acts on. */
export interface Context {
  view: View;
  family: Family;
  session: Session;
  limits: RunOptions;
  sideBySide: boolean;
  /** The request on show. */
  card: RequestCard | undefined;
  resources: Resource[];
  /** Brings `resources` up to date. */
  lookAtSetup(): Promise<Resource[]>;
  send(text: string): Promise<void>;
  /** Puts text into the input, unless the person has typed something there meanwhile. */
  fillInput(text: string): void;
  /** Hides or shows the terminal's pane. */
  toggleTerminal(): void;
  /** Switches the view to a new conversation with these settings. */
  create(creation: Creation): Promise<void>;
}

export interface SlashCommand {
  argument?: string;
  summary: string;
  choices?(view: View): Promise<readonly string[]> | readonly string[];
  /** May return a note for the person, or '' to take down one about its progress. */
  run(context: Context, argument: string): Promise<string | undefined> | Promise<void> | void;
}

export const knownModels = async ({ link }: View) =>
  (await link.call('model.list', { caller: caller(), offline: true })).models.map(({ id }) => id);
