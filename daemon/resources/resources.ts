import { createHash } from 'node:crypto';
import { join, relative, resolve } from 'node:path';
import type { TrustRow } from '../../storage/trust.ts';
import { isWithin } from '../../system/paths.ts';
import type { Core } from '../core/core.ts';
import type { Scope } from '../core/scope.ts';
import { findAgents } from './agents.ts';
import { findCommands, type Template } from './commands.ts';
import { findHooks, type Hook } from './hooks.ts';
import { InstructionFiles } from './instructions.ts';
import { Places } from './places.ts';
import { findServers, type ProjectServer } from './servers.ts';
import { findSkills, type Skill } from './skills.ts';

type Setting = Pick<Scope, 'config' | 'env'> & { conversation: Pick<Scope['conversation'], 'workspace' | 'origin'> };

/** What a project ships that would run. */
export type Runnable = Hook | ProjectServer;

function once<T>(make: () => T): () => T {
  let made: { value: T } | undefined;
  return () => {
    made ??= { value: make() };
    return made.value;
  };
}

/** A person's set-up as one run sees it. Each kind is read when it is first needed, and then stays as it was. */
export class Resources {
  readonly places: Places;
  /** The root of the person's own directory, which trust belongs to, also when the run is in a copy. */
  readonly project: string;

  readonly instructions = once(() => InstructionFiles.atStart(this.places));
  readonly skills = once(() => findSkills(this.places));
  readonly commands = once(() => findCommands(this.places));
  readonly agents = once(() => findAgents(this.places));
  readonly hooks = once(() => findHooks(this.places));
  readonly servers = once(() => findServers(this.places, this.setting.config));
  readonly #answers = once(() => this.core.store.trust.of(this.project));

  /** `directory` has the workspace's files, while a copy of them is still being made. */
  constructor(
    private readonly core: Pick<Core, 'paths' | 'store'>,
    private readonly setting: Setting,
    directory = setting.conversation.workspace,
  ) {
    const { origin, workspace } = setting.conversation;
    this.places = new Places(core.paths, setting, directory);
    this.project = resolve(origin ?? workspace, relative(directory, this.places.root));
  }

  get shipped(): Runnable[] {
    return [...this.hooks().items.filter(({ personal }) => !personal), ...this.servers().items];
  }

  /** Undefined until the person has been asked. */
  isTrusted(item: Runnable): boolean | undefined {
    if ('personal' in item && item.personal) return true;
    const { digest } = this.identify(item);
    const answer = this.#answers().find((each) => each.digest === digest);
    return answer && answer.trusted === 1;
  }

  /** The same in every copy of the project, and different after any change to what would run. */
  identify({ path, directory: _, ...rest }: Runnable): Omit<TrustRow, 'trusted'> {
    const file = relative(this.places.root, path);
    return {
      file,
      digest: createHash('sha256')
        .update(JSON.stringify([file, rest]))
        .digest('base64url'),
    };
  }

  /** What `/NAME` stands for. A command in a subfolder also goes by its last name, if no other has it. */
  template(name: string): Template | Skill | undefined {
    const skill = this.skills().named(name.replace(/^skill:/, ''));
    if (skill?.forPerson) return skill;
    const commands = this.commands();
    const [only, other] = commands.items.filter((each) => each.name.endsWith(`:${name}`));
    return commands.named(name) ?? (other ? undefined : only);
  }

  /** A path of the project as it is in another copy of the workspace. */
  pathIn(workspace: string, real: string): string {
    const { root } = this.places;
    const top = resolve(workspace, relative(this.places.workspace, root));
    return isWithin(root, real) ? join(top, relative(root, real)) : real;
  }
}

const known = new WeakMap<Setting, Resources>();

/** The resources of a run's scope. Naming a `directory` reads them afresh, from there. */
export function resourcesOf(core: Pick<Core, 'paths' | 'store'>, scope: Setting, directory?: string): Resources {
  const resources = (directory === undefined && known.get(scope)) || new Resources(core, scope, directory);
  known.set(scope, resources);
  return resources;
}
