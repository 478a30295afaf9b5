export const STEPS = ["deploy", "push", "edit", "rotate", "release", "restart"] as const;

/**
 * - `deploy`: a developer whose CLI has the older middleware pushes and deploys new code.
 * - `push`: new code goes to git only.
 * - `edit`: `autoUpdateMiddleware` is switched over.
 * - `rotate`: the registry Secret gets a new account, and the old one is revoked.
 * - `release`: the operator is upgraded to a CLI with the latest middleware.
 * - `restart`: the operator is killed and started again.
 */
export type Step = (typeof STEPS)[number];

/** All that a user needs to know to predict what the function does. */
export interface Model {
  /** The newest code in git answers `v${head}`. */
  head: number;
  deployed: number;
  /** The running image was made by the operator, with the latest middleware. */
  rebuilt: boolean;
  released: boolean;
  autoUpdate: boolean;
  builds: number;
}

export const START: Model = { head: 1, deployed: 1, rebuilt: false, released: false, autoUpdate: true, builds: 0 };

export function next(model: Model, step: Step): Model {
  const head = model.head + 1;
  const changes: Record<Step, Partial<Model>> = {
    deploy: { head, deployed: head, rebuilt: false },
    push: { head },
    edit: { autoUpdate: !model.autoUpdate },
    release: { released: true },
    rotate: {},
    restart: {},
  };
  const after = { ...model, ...changes[step] };
  const rebuilds = after.released && after.autoUpdate && !after.rebuilt;
  return rebuilds ? { ...after, rebuilt: true, builds: after.builds + 1 } : after;
}

/** A rebuild may take the deployed commit or, as upstream's does, a later one of the branch. */
export function allowedReplies({ head, deployed, rebuilt }: Model): string[] {
  return Array.from({ length: rebuilt ? head - deployed + 1 : 1 }, (_, later) => `v${deployed + later}`);
}
