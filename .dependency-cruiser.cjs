/**
 * Which way imports point. Each list is ordered from the top down: a folder or file may import those in the rows below
 * its own, and none in its own row or above. `./` lists the folders at the root.
 */
const layers = {
  './': ['cli daemon pty-host', 'storage system', 'protocol', 'base systemd'],
  'daemon/': [
    'main.ts worker.ts',
    'rpc',
    'services.ts',
    'drivers',
    'acp contests',
    'runs',
    'calls agent',
    'hooks mcp',
    'tools',
    'terminals',
    'machines',
    'policy secrets workspaces',
    'attachments sandbox models',
    'resources',
    'core',
    'config',
    'shell',
  ],
  'daemon/workspaces/': ['workspaces.ts', 'revisions', 'copies', 'timeline writing', 'snapshots', 'plumbing'],
  'cli/': [
    'main.ts',
    'commands help.ts',
    'acp completion demo doctor follow mcp remote view',
    'options.ts parse.ts prompt.ts requests systemd',
    'client command.ts files.ts schema.ts',
    'print',
  ],
  'cli/view/': [
    'index.ts',
    'machines.ts scenes',
    'slash',
    'pager.ts picker.ts',
    'panes',
    'view.ts',
    'draw',
    'state',
    'tty',
    'text.ts',
    'theme.ts',
  ],
};

const anyOf = (parent, names) => `^${parent.replace('./', '')}(${names.join('|').replaceAll('.', '[.]')})(/|$)`;
const forbid = (name, from, to) => ({ name, severity: 'error', from, to });

function rulesOf([parent, list]) {
  const rows = list.map((row) => row.split(' '));
  const downwards = rows.flatMap((row, at) =>
    row.map((name) => {
      const own = anyOf(parent, [name]);
      return forbid(
        `${parent}${name} imports only lower layers`,
        { path: own },
        { path: anyOf(parent, rows.slice(0, at + 1).flat()), pathNot: own },
      );
    }),
  );
  const unlisted = { path: `^${parent.replace('./', '')}`, pathNot: anyOf(parent, rows.flat()) };
  const listIt = `${parent} has a part that is in no layer`;
  const ours = { dependencyTypes: ['local'], pathNot: '^package[.]json$' };
  return [
    ...downwards,
    forbid(listIt, unlisted, {}),
    forbid(listIt, {}, { ...unlisted, ...ours, pathNot: [unlisted.pathNot, ours.pathNot] }),
  ];
}

module.exports = {
  forbidden: [
    forbid('no cycles', {}, { circular: true }),
    ...Object.entries(layers).flatMap(rulesOf),
    forbid('only the daemon opens the database', { path: '^(cli|pty-host)/' }, { path: '^storage/' }),
    forbid('the protocol is data, and needs no Node', { path: '^protocol/' }, { dependencyTypes: ['core'] }),
  ],
  options: { tsPreCompilationDeps: true, exclude: 'node_modules' },
};
