/** The container engine that test/machines/engines/run.sh has started, if the tests run inside it. */
export const ENGINE = process.env.TEST_ENGINE;

/** What its program needs in order to find it. */
export const engineVariables = ENGINE
  ? Object.fromEntries(
      ['DOCKER_HOST', 'KUBECONFIG'].filter((name) => process.env[name]).map((name) => [name, process.env[name]]),
    )
  : {};

export const enginePath = ENGINE ? `:${process.env.CACHE}/kubernetes/bin:${process.env.CACHE}/debian/usr/bin` : '';

/**
 * With an engine, the tests of terminals and file tools do their work in a container of the machine `box`. Those
 * that are about this computer's own paths, processes or variables skip.
 */
export const machineTable = ENGINE ? `[machines.box]\nengine = "${ENGINE}"\nimage = "localhost/base:1"\n` : '';
