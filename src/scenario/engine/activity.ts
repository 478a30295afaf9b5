// What the subjects are doing, as far as the record shows.

import { functions } from "../../contract/function-api.ts";
import type { CliCall, CliExit } from "../../environments/services.ts";
import { type Pod, pods } from "../../kube/core.ts";
import { knativeServices } from "../../kube/knative.ts";
import { conditionOf } from "../../kube/objects.ts";
import { pipelineRuns } from "../../kube/tekton.ts";
import { type Entry, isWrite } from "../../record/entries.ts";
import { linesOf } from "../../record/lines.ts";
import type { ScenarioRecord } from "../../record/record.ts";

/** How many injected faults after a step count as progress. A subject that meets more is getting nowhere. */
const RETRIES = 6;

const OUTCOMES = [functions, knativeServices, pipelineRuns].map(({ apiVersion }) => apiVersion);

export const BUILD_LABEL = "tekton.dev/pipelineRun";

/** A write, a clone or a push by a subject. Renewing a Lease is the one write that an idle operator makes. */
export function isWork(entry: Entry): boolean {
  if (entry.source === "api") return isWrite(entry) && entry.resource !== "leases";
  if (entry.source === "git") return entry.action === "fetch";
  return entry.source === "registry" && entry.action === "push";
}

export class Activity {
  /**
   * When the scenario last did something, a subject worked, something new happened, a wait gave up on silence, and the
   * subjects were seen to rest.
   */
  readonly last = { step: 0, work: 0, cliExit: 0, progress: Date.now(), silence: 0, rest: 0 };
  /** When a subject met each of the faults that the scenario has injected since its last step. */
  faultsMet: number[] = [];
  readonly #record: ScenarioRecord;
  /** The summaries since the last step. A subject that only repeats itself is getting nowhere. */
  readonly #known = new Set<string>();
  readonly #running = new Map<number, CliCall["by"]>();

  constructor(record: ScenarioRecord) {
    this.#record = record;
    record.listen((entry) => this.#notice(entry));
  }

  progressed(): void {
    this.last.progress = Date.now();
  }

  /** The scenario has done something, so what the subjects did before says nothing of what they will do. */
  stepped(): void {
    this.last.step = Date.now();
    this.#known.clear();
    this.faultsMet = [];
    this.progressed();
  }

  /** A call of the shared operator's that names no namespace may be this scenario's. */
  overhear(call: CliCall | CliExit): void {
    if (!isQuestion(call)) this.#track(call);
  }

  /** Whether a CLI that the scenario or its operator called is still running. */
  isCliRunning(): boolean {
    return this.#running.size > 0;
  }

  isOperatorsCliRunning(): boolean {
    return [...this.#running.values()].includes("operatorCli");
  }

  /** Whether the subjects were seen to rest, and nobody has done anything since. */
  isStillAtRest(): boolean {
    const { rest, step, work, cliExit } = this.last;
    return rest > Math.max(step, work, cliExit) && !this.isCliRunning();
  }

  /** Whether a PipelineRun has not ended. */
  hasBuilds(): boolean {
    const isRunning = (status = "Unknown"): boolean => status === "Unknown";
    return this.#record.latest(pipelineRuns).live.some((run) => isRunning(conditionOf(run, "Succeeded")?.status));
  }

  buildsSince(time: number): number {
    return this.#record.changes(pipelineRuns).filter((change) => change.type === "added" && change.time >= time).length;
  }

  /** Whether a build's Pod is pulling an image or running a step, either of which can be silent for minutes. */
  isBuilding(): boolean {
    if (!this.hasBuilds() || this.isHeld()) return false;
    return this.#record.latest(pods).live.some((pod) => pod.metadata.labels?.[BUILD_LABEL] && isAtWork(pod));
  }

  /** Whether the scenario keeps a request waiting. One is recorded with status 0 when it arrives, and again when it ends. */
  isHeld(): boolean {
    const held = [...this.#record.from("registry"), ...this.#record.from("git")].filter(
      ({ fault }) => fault === "hold",
    );
    return held.filter(({ status }) => status === 0).length * 2 > held.length;
  }

  #notice(entry: Entry): void {
    if ((entry.source === "call" || entry.source === "exit") && isQuestion(entry)) return;
    const now = Date.now();
    if (entry.source === "call" || entry.source === "exit") this.#track(entry);
    if (entry.source === "exit") this.last.cliExit = now;
    if (entry.source === "step" || (entry.source === "call" && entry.by === "cli")) this.stepped();
    // An operator reacts to these, and without an audit log they are all there is to see of its writes.
    const isOutcome = entry.source === "object" && OUTCOMES.includes(entry.object.apiVersion ?? "");
    if (isWork(entry) || isOutcome) this.last.work = now;
    if ("fault" in entry && entry.fault !== undefined && this.faultsMet.length < RETRIES) {
      this.faultsMet.push(now);
      this.progressed();
    }
    if (["container", "operator", "check"].includes(entry.source) || (entry.source === "api" && !isWork(entry))) return;
    for (const { summary } of linesOf(entry)) {
      // A temporary file has a new number at each attempt.
      const gist = summary.replace(/\d{6,}/g, "");
      if (!this.#known.has(gist)) this.progressed();
      this.#known.add(gist);
    }
  }

  #track({ source, pid, by }: CliCall | CliExit): void {
    if (source === "call") this.#running.set(pid, by);
    else this.#running.delete(pid);
  }
}

/** An operator may ask its CLI what it is as often as it likes, and still be at rest. */
export function isQuestion({ by, args }: CliCall | CliExit): boolean {
  return by === "operatorCli" && (["version", "help"].includes(args[0] ?? "") || args.includes("--help"));
}

function isAtWork(pod: Pod): boolean {
  // A Pod that lacks a volume waits for the same reason as one that pulls, but has no sandbox yet.
  if (conditionOf(pod, "PodReadyToStartContainers")?.status === "False") return false;
  return (pod.status?.containerStatuses ?? []).some(
    ({ state }) => state?.running ?? ["ContainerCreating", "PodInitializing"].includes(state?.waiting?.reason ?? ""),
  );
}
