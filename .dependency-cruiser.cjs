const ours = '^(cli|daemon|protocol|storage)/';

/** `folder` may import itself and `allowed`, and nothing else of ours. */
const only = (folder, ...allowed) => ({
  name: `${folder}-imports`,
  severity: 'error',
  from: { path: `^${folder}/` },
  to: { path: ours, pathNot: `^(${[folder, ...allowed].join('|')})/` },
});

/** Only `folder` itself and `importers` may import from it. */
const privateTo = (folder, ...importers) => ({
  name: `${folder}-importers`,
  severity: 'error',
  from: { pathNot: `^(${[`${folder}/`, ...importers].join('|')})` },
  to: { path: `^${folder}/` },
});

module.exports = {
  forbidden: [
    { name: 'no-cycles', severity: 'error', from: {}, to: { circular: true } },
    only('protocol'),
    only('storage', 'protocol'),
    only('cli', 'protocol'),
    only('daemon', 'protocol', 'storage'),
    only('daemon/pty-host', 'protocol'),
    privateTo('daemon/pty-host'),
    privateTo('daemon/rpc', 'daemon/main.ts'),
    privateTo('daemon/runs', 'daemon/rpc/', 'daemon/main.ts', 'daemon/services.ts'),
  ],
  options: { tsPreCompilationDeps: true, includeOnly: ours },
};
