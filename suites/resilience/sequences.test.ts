import fc from "fast-check";
import { Failure, type Fixtures, knativeServices, type OwnOperator, suite } from "func-conformance";
import { unmanaged } from "../shared/developer.ts";
import { deployImage } from "../shared/images.ts";
import { demand } from "./demand.ts";
import { allowedReplies, type Model, next, START, STEPS, type Step } from "./model.ts";

const scenario = suite("resilience", { harm: "outage" });

// The first three sequences of this seed hold every kind of step.
const DEFAULTS = { SEQUENCES: 3, SEED: 390 };
const MAX_STEPS = 6;

scenario(
  "resilience-random-sequences",
  {
    title:
      "After any sequence of deploys, pushes, edits, rotations, releases and restarts, the function is as a model predicts",
    level: "should",
    basis: "advice",
    source: "An operator that follows the workload leaves no function outdated, in whichever order things happen",
    judges: ["operator"],
    operator: "own",
    needs: [
      "operator:builds",
      "operator:repository",
      "operator:auto-update",
      "operator:watch-namespace",
      "env:registry-gateway",
    ],
    // Every wait has its own limit. This one only has to allow for the many sequences that a user may ask for.
    minutes: 24 * 60,
  },
  async (fixtures) => {
    const [numRuns, seed] = [setting(fixtures, "SEQUENCES"), setting(fixtures, "SEED")];
    let broken: unknown;
    const sequences = fc.array(fc.constantFrom(...STEPS), { maxLength: MAX_STEPS, size: "max" });
    const property = fc.asyncProperty(sequences, async (steps) => {
      // A fault of the harness or the environment says nothing about the sequence, and must not be shrunk.
      if (broken) return;
      await play(fixtures, steps).catch((error: unknown) => {
        if (error instanceof Failure && !fixtures.signal.aborted) throw error;
        broken = error;
      });
    });

    const result = await fc.check(property, { numRuns, seed, unbiased: true, skipEqualValues: true });

    if (broken) throw broken;
    const failure = result.errorInstance;
    if (!(failure instanceof Failure)) return;
    const steps = result.counterexample?.[0].join(", ") || "no step";
    const again = `FUNC_CONFORMANCE_SEED=${seed} FUNC_CONFORMANCE_SEQUENCES=${result.numRuns}`;
    throw new Failure(
      `After [${steps}]: ${failure.message}\n\nShrunk ${result.numShrinks} times. Found with ${again}`,
      { ...failure.details, cause: `${steps}: ${failure.cause}` },
    );
  },
);

function setting({ environment }: Fixtures, name: keyof typeof DEFAULTS): number {
  const text = environment.settings[name] || String(DEFAULTS[name]);
  if (/^[1-9]\d{0,8}$/.test(text)) return Number(text);
  throw new Error(
    `FUNC_CONFORMANCE_${name} must be a whole number from 1 to 999999999, and is ${JSON.stringify(text)}`,
  );
}

/** Plays one sequence in a namespace of its own, and compares with the model after each step. */
async function play(fixtures: Fixtures, steps: Step[]): Promise<void> {
  const { cluster, functions, operators, middleware, timeline, cli } = fixtures;
  timeline.step(`Sequence: ${steps.join(", ")}`);
  const namespace = await cluster.newNamespace("seq");
  const hello = await functions.deployed({ namespace, middleware: middleware.previous });
  const { project, repository, workload } = hello;
  const secret = { namespace, name: "registry-login" };
  const resource = await functions.manage(hello, { autoUpdate: true, registrySecret: await project.secret(secret) });
  await cli.grant(namespace);

  let model: Model = START;
  let { account } = project;
  // The image that was last deployed by hand.
  let byHand = hello.digest;
  const startOperator = (): Promise<OwnOperator> =>
    operators.start({
      watch: [namespace],
      cli: { latestMiddleware: model.released ? undefined : middleware.previous },
    });
  let operator = await startOperator();

  const actions: Record<Step, () => Promise<unknown>> = {
    push: () => repository.commit(hello.source({ reply: `v${model.head}` })),
    edit: () => resource.patch({ spec: { autoUpdateMiddleware: model.autoUpdate } }),
    release: async () => {
      await operator.stop();
      operator = await startOperator();
    },
    restart: async () => {
      await operator.kill();
      operator = await startOperator();
    },
    rotate: async () => {
      const old = account;
      account = await project.addAccount();
      await project.secret({ ...secret, account });
      await project.revoke(old);
    },
    deploy: async () => {
      const reply = `v${model.head}`;
      const commit = await repository.commit(hello.source({ reply }));
      const { image, digest } = await project.pushFunction({
        reply,
        commit,
        tag: reply,
        middleware: middleware.previous,
      });
      byHand = digest;
      const flags = [...unmanaged(fixtures), "--namespace", namespace];
      const pinned = `${image}@${digest}`;
      await cli.succeeds([...deployImage(pinned), ...flags], {
        cwd: await cli.directory(hello.source({ reply })),
      });
    },
  };

  const compare = async (): Promise<void> => {
    if (model.rebuilt) {
      await cluster.until(knativeServices, workload.ref, "get a rebuilt image", ({ spec }) =>
        spec.template.spec.containers.every(({ image }) => !image?.endsWith(byHand)),
      );
    }
    await workload.ready();
    await resource.reaches("Ready", { recovering: true });
    await timeline.settled(1.5);
    demand("the number of builds", [model.builds], (await workload.builds()).length);
    const answer = await workload.invoke();
    demand("the function's reply", allowedReplies(model), answer.reply);
    const runs = middleware.rebuilt.includes(answer.middleware ?? "") ? "the latest" : "another";
    demand("the middleware that runs", [model.rebuilt ? "the latest" : "another"], runs);
  };

  try {
    await resource.reaches("Ready");
    for (const step of steps) {
      timeline.step(`Step: ${step}`);
      model = next(model, step);
      await actions[step]();
      await compare();
    }
  } finally {
    // There may be hundreds of sequences, so none keeps its processes.
    await operator.kill();
    await cluster.delete(knativeServices, workload.ref);
  }
}
