import { AgtError } from '../../base/errors.ts';
import type { terminalMethods } from '../../protocol/methods/terminals.ts';
import type { Caller } from '../../protocol/shapes/conversation.ts';
import { redactor } from '../core/redact.ts';
import { requirePerson } from '../runs/guard.ts';
import { scopeOf } from '../runs/setup.ts';
import type { Services } from '../services.ts';
import { resolveAddress } from '../terminals/addresses.ts';
import { decodeKeys } from '../terminals/keys.ts';
import type { HandlersOf } from './handlers.ts';

export function terminalHandlers(services: Services): HandlersOf<typeof terminalMethods> {
  const { terminals, store } = services;
  const { person, keyboards } = terminals;

  /** Typing as a person, or in a shell that no policy watches, would take an agent past its mode. */
  async function guard(caller: Caller, what: string) {
    const driver = await terminals.driverOf(caller);
    if (driver && store.conversations.get(driver)?.mode !== 'yolo') await requirePerson(services, caller, what);
  }

  async function attach(address: string, caller: Caller, what: string, rerun?: boolean) {
    await guard(caller, what);
    return person.attach(address, caller, (conversation) => scopeOf(services, conversation, caller), rerun);
  }

  return {
    'terminal.list': ({ conversation }) => person.list(conversation),
    'terminal.get': ({ terminal }) => person.get(terminal),
    'terminal.read': async ({ terminal, lines }) => ({ text: await person.read(terminal, lines) }),
    'terminal.frame': ({ terminal, since }, { closed }) => person.frame(terminal, since, closed),
    'terminal.scrollback': ({ terminal, skip, count }) => person.scrollback(terminal, skip, count),

    async 'terminal.create'({ name, command, size, caller }) {
      await guard(caller, "Opening a person's terminal");
      return person.create(name, caller, redactor([], caller.env), command, size);
    },

    'terminal.clipboard': ({ terminal }) => person.clipboard(terminal),

    async 'shell.start'({ conversation, command, size, caller }, { closed }) {
      await requirePerson(services, caller, 'Running a command as the person');
      const scope = scopeOf(services, services.conversations.resolve({ conversation }).id, caller);
      return person.get(await terminals.oneOffs.start(scope, command, size, caller, closed));
    },

    'shell.finish': ({ terminal, hidden = false }) => terminals.oneOffs.finish(terminal, hidden),

    async 'terminal.close'({ terminal, caller }) {
      await guard(caller, 'Closing a terminal as a person');
      await person.close(terminal);
      return null;
    },

    async 'terminal.send'({ terminal, input, caller }) {
      const { address, state } = await attach(terminal, caller, 'Typing as a person');
      if (state === 'exited')
        throw new AgtError(`${terminal} has exited. Read it, or close it with \`agt term close ${terminal}\`.`);
      await person.input(address, { data: decodeKeys(input) });
      return null;
    },

    async 'terminal.input'({ terminal, ...input }) {
      await person.input(terminal, input);
      return null;
    },

    async 'terminal.attach'({ terminal, caller, rerun }) {
      const info = await attach(terminal, caller, 'Attaching to a terminal', rerun);
      person.followSshAgent(info, caller);
      return info;
    },

    async 'terminal.take'({ terminal, size, caller }, { closed }) {
      const info = await attach(terminal, caller, "Taking a terminal's keyboard");
      person.followSshAgent(info, caller);
      keyboards.take(info.address, closed, scopeOf(services, info.conversation ?? '', caller).redact);
      await person.input(info.address, { data: '', size });
      return { ...info, ...size };
    },

    async 'terminal.release'({ terminal }, { closed }) {
      await keyboards.release(resolveAddress(services, terminal).key, closed);
      return null;
    },
  };
}
