import type { portMethods } from '../../protocol/methods/ports.ts';
import { requirePerson } from '../runs/guard.ts';
import type { Services } from '../services.ts';
import type { HandlersOf } from './handlers.ts';

export function portHandlers(services: Services): HandlersOf<typeof portMethods> {
  const { conversations } = services;
  const { holders } = services.sandbox;

  return {
    'port.list': ({ conversation }) => holders.ports(conversations.resolve({ conversation }).id),

    async 'port.forward'({ conversation, caller, port, local = port }) {
      await requirePerson(services, caller, 'Forwarding a port');
      const { id } = conversations.resolve({ conversation });
      await holders.forward(id, { port, local });
      services.bus.publish('terminals.changed', { conversation: id });
      return holders.ports(id);
    },

    'port.stop'({ conversation, port }) {
      const { id } = conversations.resolve({ conversation });
      holders.stopForwarding(id, port);
      services.bus.publish('terminals.changed', { conversation: id });
      return holders.ports(id);
    },
  };
}
