import type { portMethods } from '../../protocol/methods/ports.ts';
import { requirePerson } from '../runs/guard.ts';
import type { Services } from '../services.ts';
import type { HandlersOf } from './handlers.ts';

export function portHandlers(services: Services): HandlersOf<typeof portMethods> {
  const { conversations, machines, bus } = services;

  function find(reference: string) {
    const conversation = conversations.resolve({ conversation: reference });
    return { id: conversation.id, forwarder: machines.of(conversation).forwarder };
  }

  return {
    'port.list'({ conversation }) {
      const { id, forwarder } = find(conversation);
      return forwarder.ports(id);
    },

    async 'port.forward'({ conversation, caller, port, local = port }) {
      await requirePerson(services, caller, 'Forwarding a port');
      const { id, forwarder } = find(conversation);
      await forwarder.forward(id, { port, local });
      bus.publish('terminals.changed', { conversation: id });
      return forwarder.ports(id);
    },

    'port.stop'({ conversation, port }) {
      const { id, forwarder } = find(conversation);
      forwarder.stopForwarding(id, port);
      bus.publish('terminals.changed', { conversation: id });
      return forwarder.ports(id);
    },
  };
}
