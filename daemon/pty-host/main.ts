import { boot } from '../../protocol/boot.ts';
import type { HostApi } from '../../protocol/host.ts';
import { findPaths } from '../../protocol/paths.ts';
import { rpcServer } from '../../protocol/server.ts';
import { Host } from './host.ts';

const paths = findPaths();

void boot(paths.host, paths, (log) => {
  const host = new Host();
  for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP']) process.on(signal, () => host.stop());
  return rpcServer<HostApi>(host.handlers, log);
});
