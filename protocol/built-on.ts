import type { Revised } from './methods/workspaces.ts';

const SHORT_ID = 12;

/** Says that a winner's work stands on commits that the person lacks. */
export function describeBuiltOn(builtOn: NonNullable<Revised['built_on']>): string {
  const commits = builtOn.map(
    ({ commit, repository }) => commit.slice(0, SHORT_ID) + (repository && ` in ${repository}`),
  );
  return `It built on commit ${commits.join(' and ')}, which your HEAD does not hold, and which a pick does not bring.`;
}
