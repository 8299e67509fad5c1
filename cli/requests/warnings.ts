import type { RequestInfo } from '../../protocol/shapes/request.ts';

/** What sets a request to leave the sandbox apart from any other. Nothing in it is safe to print yet. */
export const warningsOf = ({ leaves_sandbox, project_code = [] }: RequestInfo): string[] =>
  leaves_sandbox
    ? [
        'Outside the sandbox it has all your rights, credentials and network.',
        ...project_code.map((code) => `It runs code that the agent can write: ${code}`),
      ]
    : [];
