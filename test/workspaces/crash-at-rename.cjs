// Preloaded into a daemon. If the file $CRASH_FILE holds N, it is killed after its Nth move in or out of a staging directory.
const fs = require('node:fs');

const { rename } = fs.promises;
let moves = 0;
fs.promises.rename = async (from, to) => {
  await rename(from, to);
  if (!`${from}${to}`.includes('.agt-staging-') || !fs.existsSync(process.env.CRASH_FILE)) return;
  if (++moves < Number(fs.readFileSync(process.env.CRASH_FILE, 'utf8'))) return;
  fs.rmSync(process.env.CRASH_FILE);
  process.kill(process.pid, 'SIGKILL');
};
require('node:module').syncBuiltinESMExports();
