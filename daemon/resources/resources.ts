import { join, relative, resolve } from 'node:path';
import { isWithin } from '../../system/paths.ts';
import type { Core } from '../core/core.ts';
import type { Scope } from '../core/scope.ts';
import { looksSecret } from '../core/secret-values.ts';
import { findAgents } from './agents.ts';
import { findCommands, type Template } from './commands.ts';
import type { Gap } from './found.ts';
import { findHooks, type Hook } from './hooks.ts';
import { InstructionFiles } from './instructions.ts';
import { Places } from './places.ts';
import { findRules } from './rules.ts';
import { findServers } from './servers.ts';
import { findSettings, type SettingsFile } from './settings.ts';
import { findSkills, type Skill } from './skills.ts';
import { type Consent, consentTo, needsTrust, Trust, type Trustable } from './trust.ts';

type Setting = Pick<Scope, 'config' | 'env'> & { conversation: Pick<Scope['conversation'], 'workspace' | 'origin'> };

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
  readonly trust: Trust;

  readonly instructions = once(() => InstructionFiles.atStart(this.places));
  readonly skills = once(() => findSkills(this.places));
  readonly commands = once(() => findCommands(this.places));
  readonly agents = once(() => findAgents(this.places));
  readonly settings = once(() => findSettings(this.places, this.setting, this.project));
  readonly rules = once(() => findRules(this.settings()));
  readonly hooks = once(() =>
    findHooks(this.places, this.settings(), { agent: this.agents().items, skill: this.skills().items }),
  );
  readonly servers = once(() => findServers(this.places, this.setting.config));

  readonly activeRules = once(() => this.rules().items.filter((rule) => this.isTrusted(rule)));
  readonly activeHooks = once(() =>
    this.hooks().items.filter((hook) => this.isTrusted(hook) && !this.disabledBy(hook)),
  );
  /** The guards that a person counts on, which agt cannot run and they have not waived. */
  readonly gaps = once(() =>
    [...this.rules().gaps, ...this.#hookGaps()].filter((gap) => !this.trust.answerTo(consentTo('waiver', gap))),
  );

  /** `directory` has the workspace's files, while a copy of them is still being made. */
  constructor(
    core: Pick<Core, 'paths' | 'store'>,
    private readonly setting: Setting,
    directory = setting.conversation.workspace,
  ) {
    const { origin, workspace } = setting.conversation;
    this.places = new Places(core.paths, setting, directory);
    this.project = resolve(origin ?? workspace, relative(directory, this.places.root));
    this.trust = new Trust(core.store.trust, this.project, this.places.root, this.places.home);
  }

  /** The project's files that would turn its hooks off. */
  get switches(): Consent[] {
    return this.settings().flatMap((file) => (file.disableAllHooks && !file.personal ? switchOf(file) : []));
  }

  /** All that counts only once a person has agreed to it. */
  get needingTrust(): Trustable[] {
    return [...this.hooks().items, ...this.switches, ...this.servers().items, ...this.rules().items].filter(needsTrust);
  }

  /** Undefined until the person has been asked. */
  isTrusted(item: Trustable): boolean | undefined {
    return !needsTrust(item) || this.trust.answerTo(item);
  }

  /**
   * The file whose `disableAllHooks` turns a hook off. A project's needs trust, and has no say over the person's own,
   * except that it can turn a guard back on, as in Claude Code.
   */
  disabledBy({ path, personal, event }: Pick<Hook, 'path' | 'personal' | 'event'>): SettingsFile | undefined {
    const maker = this.settings().find((file) => file.path === path)?.maker ?? 'claude';
    const hasSay = (file: SettingsFile) =>
      (file.path === path || (maker === 'claude' && file.maker !== 'agt')) &&
      file.disableAllHooks !== undefined &&
      (file.personal ||
        (file.disableAllHooks ? !personal && this.isTrusted(switchOf(file)) : !personal || event === 'PreToolUse'));
    const last = this.settings().findLast(hasSay);
    return last?.disableAllHooks ? last : undefined;
  }

  /** The settings' `env` for a hook. The person's own secrets there go only to their own hooks. */
  variablesFor(hook: Hook): Record<string, string> {
    const own = this.settings().flatMap(({ personal, env }) => (personal ? Object.entries(env) : []));
    return { ...Object.fromEntries(own.filter((each) => hook.personal || !looksSecret(...each))), ...hook.env };
  }

  /** A project's count only if their file has been trusted: an untrusted project's hooks are merely skipped. */
  #hookGaps(): Gap[] {
    const { trust } = this;
    const isCountedOn = (consent: Consent) => consent.personal || trust.answerTo(consent) || trust.hasLapsed(consent);
    const lapsed = this.hooks()
      .items.filter((hook) => hook.event === 'PreToolUse' && !hook.personal && trust.hasLapsed(hook))
      .map((hook): Gap => {
        const { name, path, matcher, owner } = hook;
        const guard = { personal: false, matcher, owner, written: trust.identify(hook).digest };
        return {
          kind: 'hook',
          name,
          path,
          reason: 'it has changed since it was trusted (`agt trust` shows it)',
          guard,
        };
      });
    return [...this.hooks().gaps.filter((gap) => isCountedOn(consentTo('gap', gap))), ...lapsed].filter(
      ({ path, guard }) => !this.disabledBy({ path, personal: guard.personal, event: 'PreToolUse' }),
    );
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

const switchOf = ({ path, personal }: SettingsFile): Consent => ({ name: 'disableAllHooks', path, personal });

const known = new WeakMap<Setting, Resources>();

/** The resources of a run's scope. Naming a `directory` reads them afresh, from there. */
export function resourcesOf(core: Pick<Core, 'paths' | 'store'>, scope: Setting, directory?: string): Resources {
  const resources = (directory === undefined && known.get(scope)) || new Resources(core, scope, directory);
  known.set(scope, resources);
  return resources;
}
