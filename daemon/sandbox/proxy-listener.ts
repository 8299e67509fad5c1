// A program that opens the proxy's port in a sandbox's network namespace, hands it to the daemon, and exits.
import { createServer } from 'node:net';

const server = createServer().listen(Number(process.argv[2]), '0.0.0.0', () => {
  process.send?.('listening', server, {}, () => process.exit());
});
