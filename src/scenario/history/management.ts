// The operator's side of a history.

import { currentCondition } from "../../contract/function-api.ts";
import type { Fixtures } from "../api/fixtures.ts";
import type { OwnOperator } from "../api/operators.ts";
import type { PushedImage } from "../api/registry.ts";
import { REACTION_SECONDS } from "../engine/rest.ts";
import { type Claims, demand } from "./claims.ts";
import type { History, operations, State } from "./model.ts";
import { deployers, type Observed, type Placed } from "./observe.ts";
import type { Project } from "./project.ts";

export type Operation = "manage" | (typeof operations)[number];

export class Management {
  readonly #fixtures: Fixtures;
  readonly #history: History;
  readonly #project: Project;
  #operator: OwnOperator | undefined;

  constructor(fixtures: Fixtures, history: History, project: Project) {
    this.#fixtures = fixtures;
    this.#history = history;
    this.#project = project;
  }

  /** Brings about the state, as far as a user does. */
  async perform(operation: Operation, state: State): Promise<void> {
    const { functions, cli } = this.#fixtures;
    const { registry } = this.#project;
    const ref = await this.#project.refIn(state);
    const secret = { namespace: ref.namespace, name: "registry-login" };
    const restart = async (): Promise<void> => {
      await this.#operator?.stop();
      await this.#start(state);
    };
    const actions: Record<Operation, () => Promise<unknown>> = {
      manage: async () => {
        const repository = await this.#project.repository();
        const { branch, dir } = this.#history;
        const gitSecret = repository.private ? await repository.secret({ namespace: ref.namespace }) : undefined;
        if (this.#history.checkout) {
          const login = gitSecret && { repository: { authSecretRef: { name: gitSecret } } };
          await functions.get(ref).patch({ spec: { autoUpdateMiddleware: true, ...login } });
        } else {
          const source = { url: repository.url, branch, dir, gitSecret };
          await functions.create({
            ...ref,
            ...source,
            registrySecret: await registry.secret(secret),
            autoUpdate: true,
          });
        }
        await this.#start(state);
      },
      push: () => this.#project.commit(state),
      toggle: () => functions.get(ref).patch({ spec: { autoUpdateMiddleware: state.operator?.autoUpdate } }),
      rotate: async () => {
        const [old, account] = [this.#project.account, await registry.addAccount()];
        this.#project.account = account;
        const name = await registry.secret({ ...secret, account });
        if (this.#history.checkout) await functions.get(ref).patch({ spec: { registry: { authSecretRef: { name } } } });
        await cli.login(registry, account);
        await registry.revoke(old);
      },
      release: restart,
      restart,
    };
    await actions[operation]();
  }

  /** Waits until the operator has done what the state asks of it. `byHand` is the image that the user last deployed. */
  async settle(claims: Claims, state: State, byHand: PushedImage | undefined): Promise<void> {
    const { cluster, functions, timeline, workloads } = this.#fixtures;
    const ref = await this.#project.refIn(state);
    const deployer = deployers[state.deployer];
    await claims.first("the operator settles", async () => {
      const resource = functions.get(ref);
      const isNew = (placed: Placed): boolean =>
        deployer.imageOf(placed) !== byHand?.image && !deployer.imageOf(placed).endsWith(`@${byHand?.digest}`);
      if (state.operator?.rebuilt) {
        // This wait comes first, as it can quote a rebuild that fails.
        await resource.reaches("MiddlewareUpToDate", { reason: "UpToDate" });
        await cluster.until(deployer.resource, ref, "get a rebuilt image", isNew);
      }
      await resource.reaches(state.operator?.released && !state.operator.rebuilt ? "Deployed" : "Ready", {
        recovering: true,
      });
      await timeline.settled(REACTION_SECONDS);
    });
    await claims.also("the number of builds", async () =>
      demand("the number of builds", state.operator?.builds, (await workloads.get(ref).builds()).length),
    );
  }

  async checkOutcome(claims: Claims, state: State, seen: () => Observed): Promise<void> {
    const { functions, middleware } = this.#fixtures;
    await claims.also("its middleware", () => {
      const runs = middleware.rebuilt.includes(seen().answer.middleware ?? "") ? "the latest" : "another";
      demand("the middleware that runs", state.operator?.rebuilt ? "the latest" : "another", runs);
    });
    await claims.also(
      "the Function's status",
      async () => {
        const object = await functions.get(await this.#project.refIn(state)).read();
        const { name, deployment } = object.status ?? {};
        const deployed = currentCondition(object, "Deployed")?.status;
        const wanted = { name: this.#project.name, deployer: state.deployer, deployed: "True" };
        demand("the status", wanted, { name, deployer: deployment?.deployer, deployed });
      },
      { needs: ["operator:status-details"] },
    );
  }

  async #start(state: State): Promise<void> {
    const { operators, middleware } = this.#fixtures;
    const { namespace = "" } = await this.#project.refIn(state);
    const cli = { latestMiddleware: state.operator?.released ? undefined : middleware.previous };
    this.#operator = await operators.start({ watch: [namespace], cli });
  }
}
