import { request as httpRequest } from "node:http";
import { request as httpsRequest } from "node:https";
import { text } from "node:stream/consumers";
import * as z from "zod";
import { knativeDeployer as deployer, FUNCTION_NAME_LABEL } from "../../contract/deployers.ts";
import { Failure, failSetUp } from "../../contract/failure.ts";
import { USUAL_RUNTIME } from "../../contract/runtimes.ts";
import { functionAgent } from "../../environments/function-agent.ts";
import type { KnativeService } from "../../kube/knative.ts";
import type { ObjectRef } from "../../kube/objects.ts";
import { type PipelineRun, pipelineRuns } from "../../kube/tekton.ts";
import { messageOf } from "../../util/errors.ts";
import { kubectl } from "../engine/commands.ts";
import type { Session } from "../engine/session.ts";
import { type WaitOptions, wait } from "../engine/wait.ts";
import type { Cluster, Name, UntilOptions } from "./cluster.ts";
import type { Reply } from "./sources.ts";

/** Its fields are what scenarios judge, so only its outline is demanded here. */
const REPLY = z.looseObject({ env: z.looseObject({}).default({}) });
const BODY_LIMIT = 8 * 1024 * 1024;

export interface HttpCall {
  method?: string;
  path?: string;
  headers?: Record<string, string>;
  body?: string;
}

export interface HttpAnswer {
  status: number;
  headers: Record<string, string | string[] | undefined>;
  body: string;
}

export class Workloads {
  readonly #session: Session;
  readonly #cluster: Cluster;

  constructor(session: Session, cluster: Cluster) {
    this.#session = session;
    this.#cluster = cluster;
  }

  /** The Knative Service of that name, which need not exist yet. */
  get(name: Name = "hello"): Workload {
    return new Workload(this.#session, this.#cluster, this.#cluster.ref(name));
  }

  /** Creates the Service that upstream's CLI would, without any subject's help, and waits until it is Ready. */
  async deploy(
    image: string,
    options: { name?: Name; pullSecret?: string | undefined; runtime?: string } = {},
  ): Promise<Workload> {
    const workload = this.get(options.name);
    const { runtime = this.#session.run.subjects.runtime ?? USUAL_RUNTIME, pullSecret } = options;
    const intent = { ref: workload.ref, image, runtime, pullSecret };
    await this.#cluster.create(deployer.resource, deployer.write(intent));
    await workload.ready().catch(failSetUp);
    return workload;
  }
}

/** A function as it runs: its Knative Service and its builds. */
export class Workload {
  readonly ref: ObjectRef;
  readonly #session: Session;
  readonly #cluster: Cluster;

  constructor(session: Session, cluster: Cluster, ref: ObjectRef) {
    this.ref = ref;
    this.#session = session;
    this.#cluster = cluster;
  }

  /** Fails the scenario if there is none. */
  service(): Promise<KnativeService> {
    return this.#cluster.get(deployer.resource, this.ref);
  }

  async image(): Promise<string> {
    return deployer.imageOf(await this.service());
  }

  /** Waits until the current spec is the one that serves. */
  ready(options: WaitOptions = {}): Promise<KnativeService> {
    return this.#cluster.until(deployer.resource, this.ref, "become Ready", deployer.isServing, this.#toServe(options));
  }

  /** Waits until a later spec than that of `before` serves. */
  replaced(before: KnativeService, options: WaitOptions = {}): Promise<KnativeService> {
    const isLater = ({ metadata }: KnativeService): boolean =>
      metadata.uid !== before.metadata.uid || metadata.generation !== before.metadata.generation;
    return this.#cluster.until(
      deployer.resource,
      this.ref,
      "get a new Revision",
      (now) => isLater(now) && deployer.isServing(now),
      this.#toServe(options),
    );
  }

  /** A subject that is meant to be silent for a while may mend the function after that. */
  #toServe(options: WaitOptions): UntilOptions<KnativeService> {
    return { ...options, needsRunning: options.silenceSeconds === undefined ? this.ref.name : undefined };
  }

  gone(options: WaitOptions = {}): Promise<void> {
    return this.#cluster.gone(deployer.resource, this.ref, options);
  }

  /** Every PipelineRun that this function has had, deleted ones included, oldest first. */
  async builds(): Promise<PipelineRun[]> {
    const seen = this.#cluster.history(pipelineRuns).map(({ object }) => object);
    const live = await this.#cluster.list(pipelineRuns, { namespace: this.ref.namespace });
    const newest = new Map([...seen, ...live].map((run) => [run.metadata.uid, run]));
    return [...newest.values()].filter(
      ({ metadata }) =>
        metadata.namespace === this.ref.namespace && metadata.labels?.[FUNCTION_NAME_LABEL] === this.ref.name,
    );
  }

  /** Calls the function of `nodeFunction` once. Any answer but its own fails the scenario. */
  async invoke(call: HttpCall = {}): Promise<Reply> {
    const { status, body } = await this.request(call);
    const reply = replyIn({ status, body });
    if (reply) return reply;
    throw new Failure(`Service ${this.ref.name} answered ${status}: ${body.split("\n")[0]}`, {
      wanted: "200 and JSON",
      seen: body,
    });
  }

  /** Sends one request to the Service's URL. */
  async request(call: HttpCall = {}): Promise<HttpAnswer> {
    const base = deployer.urlOf(await this.service());
    if (!base) throw new Failure(`Service ${this.ref.name} has no URL.`, { cause: "status.url absent" });
    const url = new URL(call.path ?? "", base);
    let problem = "no answer";
    const description = {
      headline: () => `Service ${this.ref.name} did not answer.`,
      cause: () => problem,
      outlastsRest: true,
      step: `${this.ref.name} answers`,
      wanted: `an answer from ${url}`,
      seen: () => problem,
    };
    const answer = await wait(this.#session, description, (signal, giveUp) =>
      send(url, call, this.#session.run.environment.ingress, signal).catch((error) => {
        problem = messageOf(error);
        giveUp("the connection failed");
        throw error;
      }),
    );
    const { method = "GET", path = "" } = call;
    const command = `curl -X ${method} "$(${kubectl("get", deployer.resource, this.ref, "-o", "jsonpath={.status.url}")})${path}"`;
    const { status, body } = answer;
    this.#session.record.add({ source: "http", time: Date.now(), command, method, url: url.href, status, body });
    return answer;
  }
}

/** Nothing, if it is not the usual function's. */
export function replyIn({ status, body }: Pick<HttpAnswer, "status" | "body">): Reply | undefined {
  try {
    return status === 200 ? (REPLY.parse(JSON.parse(body)) as unknown as Reply) : undefined;
  } catch {
    return undefined;
  }
}

async function send(url: URL, call: HttpCall, ingress: string | undefined, signal: AbortSignal): Promise<HttpAnswer> {
  const target = new URL(url);
  if (ingress) target.host = ingress;
  const agent = await functionAgent(url, ingress);
  const options = { method: call.method, headers: { host: url.host, ...call.headers }, agent, signal };
  return new Promise((resolve, reject) => {
    (url.protocol === "https:" ? httpsRequest : httpRequest)(target, options, (response) => {
      let size = 0;
      response.on("data", (chunk: Buffer) => {
        size += chunk.length;
        if (size > BODY_LIMIT) response.destroy(new Error("the answer is larger than 8 MiB"));
      });
      text(response).then(
        (body) => resolve({ status: response.statusCode ?? 0, headers: response.headers, body }),
        reject,
      );
    })
      .on("error", reject)
      .end(call.body);
  });
}
