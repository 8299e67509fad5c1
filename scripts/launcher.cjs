#!/usr/bin/env node
// Copied to dist/NAME.js for each program. It runs NAME's bundle with V8's compiled code from an earlier run, as Python
// does with .pyc files. Node 22 can do this itself (module.enableCompileCache); Node 20 cannot.
const { readFileSync, renameSync, rmSync, writeFileSync } = require('node:fs');
const { Script } = require('node:vm');

/** By then a server has started, and has not yet set V8 flags, which would make its cache useless to the next start. */
const STARTED_MS = 100;

const stem = __filename.slice(0, -'.js'.length);
const source = readFileSync(`${stem}.bundle`, 'utf8');
// V8 checks only the length of the source, so the cache is named after the hash on the bundle's first line.
const build = source.slice(2, source.indexOf('\n'));
// Only functions that ran are cached, and each command runs its own.
const command = /^[a-z]{1,12}$/.exec(process.argv[2] ?? '')?.[0] ?? 'main';
const cache = `${stem}.${command}.${build}.${process.version}.${process.arch}.cache`;

function attempt(action) {
  try {
    return action();
  } catch {
    // No cache yet, or a read-only install: the program is only slower to start.
  }
}

const cachedData = attempt(() => readFileSync(cache));
const script = new Script(source, { filename: `${stem}.bundle`, cachedData });
if (!cachedData || script.cachedDataRejected) {
  const partial = `${stem}.${process.pid}.cache`;
  const save = (exitCode = 0) => {
    process.off('exit', save);
    if (exitCode !== 0) return;
    attempt(() => {
      writeFileSync(partial, script.createCachedData(), { flush: true });
      renameSync(partial, cache);
    });
    attempt(() => rmSync(partial, { force: true }));
  };
  process.on('exit', save);
  setTimeout(save, STARTED_MS).unref();
}
script.runInThisContext()(require, __filename);
