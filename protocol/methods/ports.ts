import { Caller, reference } from '../shapes/conversation.ts';
import { Port, SandboxPorts } from '../shapes/terminal.ts';
import { method } from './define.ts';

export const portMethods = {
  'port.list': method("The ports of a conversation's sandbox.", { conversation: reference }, SandboxPorts),
  'port.forward': method(
    "Offers a port of a running sandbox on this machine's loopback, until the sandbox's last terminal ends.",
    { conversation: reference, caller: Caller, port: Port, local: Port.optional().describe('by default the same') },
    SandboxPorts,
  ),
  'port.stop': method(
    'Ends the forwards of a port, and their connections.',
    { conversation: reference, port: Port },
    SandboxPorts,
  ),
};
