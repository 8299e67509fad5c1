/** Why a change may not be the conversation's own, each as a clause about some files. */
export const DOUBTS = {
  save: 'they changed during a long command, and you may have saved them',
  job: 'they changed between calls while a job was running',
  overlap: 'another conversation was at work at the same time',
  moved: 'they were moved in from elsewhere',
  git: "git changed them together with others' commits or a stash",
  pulled: 'a commit that you pulled changes the same lines',
  rewritten: 'they are ignored files that have changed again since',
  open: 'they are ignored files that a program has open',
  gap: 'no checkpoint says when they changed',
} as const;

export type Doubt = keyof typeof DOUBTS;
