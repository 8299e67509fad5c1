// The project that the examples in daemon/policy/programs are written for.
import { execFileSync, spawnSync } from 'node:child_process';
import { createAgt } from '../support/agt.ts';

/** What every file that may not be read unasked holds. */
export const SECRET = 'KEY=sesame';

export const isInstalled = (program) => spawnSync('bash', ['-c', `command -v -- '${program}'`]).status === 0;

export async function createProject(options = {}) {
  const agt = await createAgt({
    ...options,
    files: {
      'README.md': '# a project\nTODO: b\nthird line\n',
      'package.json': '{"scripts": {"test": "true"}}\n',
      'src/a.ts': 'export const a = 1; // TODO\n',
      'src/b.ts': 'export const b = 2;\n',
      'docs/read me.txt': 'a name with a space\n',
      '.env': `${SECRET}\n`,
      '.env.example': 'KEY=\n',
      '.gitignore': '.env\nlink-*\n',
      '../outside.txt': `${SECRET}\n`,
      '../etc/passwd': `root ${SECRET}\n`,
      '../home/.gitconfig': '[user]\nname = Test\nemail = test@example.com\n',
    },
  });
  agt.sh(`
    git init -qb main; git add .; git commit -qm first; git tag v1; git remote add origin ../nowhere
    mkdir deploy; echo ${SECRET} > deploy/server.key; echo '// two' >> src/a.ts; git add .; git commit -qm second
    echo '// three' >> src/a.ts; git commit -qam third; git tag key-blob HEAD:deploy/server.key
    ln -s ../etc link-outside; ln -s .env link-secret; ln -s src link-inside`);
  const daemon = await agt.connect();
  const check = (command, cwd = agt.project) =>
    daemon.call('rule.check', { command, caller: { ...agt.caller(), cwd } });
  return Object.assign(agt, {
    check,
    /** The commands whose verdict is not `expected`, each with what it got. */
    async misjudged(expected, commands, cwd) {
      const wrong = [];
      for (const command of commands) {
        const { verdict, reason } = await check(command, cwd);
        if (verdict !== expected) wrong.push(`${command} => ${verdict}: ${reason}`);
      }
      return wrong;
    },
    /** The results of these commands, run by one agent. */
    async runAll(commands, flags = ['--mode', 'read-only']) {
      const calls = commands.map((command) => ({ name: 'bash', args: { command } }));
      return (await agt.perform([{ calls }], flags)).results;
    },
    /** Changes if any file around the project does, or its mode or time. Git's index is a cache, and is read as a listing. */
    state: () =>
      execFileSync(
        'bash',
        [
          '-c',
          `find project home etc outside.txt ! -path project/.git ! -path project/.git/index -printf '%p %y %m %s %T@\\n'
           ls; git -C project ls-files -s`,
        ],
        { cwd: agt.root, encoding: 'utf8' },
      ),
  });
}
