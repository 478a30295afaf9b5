// How a record reads as a timeline.

import type { ApiRequest, GitRequest, RegistryRequest } from "../environments/services.ts";
import type { KubeEvent } from "../kube/core.ts";
import type { Condition, KubeObject } from "../kube/objects.ts";
import { shellCommand } from "../process/shell.ts";
import { plural } from "../util/text.ts";
import type { Entry, FileList, Line, ObjectChange } from "./entries.ts";

export type WithConditions = KubeObject & { status?: { conditions?: Condition[] } };

type Words = Omit<Line, "time">;

/** Most entries read as one line. A version of an object has one for each condition that changed. */
export function linesOf(entry: Entry): Line[] {
  const words = entry.source === "object" ? changeLines(entry) : [wordsFor(entry)];
  return words.map((line) => ({ ...line, time: entry.time }));
}

export function summaries(entries: Entry[]): string[] {
  return entries.flatMap(linesOf).map(({ summary }) => summary);
}

export function describeCondition({ type, status, reason, message }: Condition): string {
  return `${type}=${status}${reason ? `, ${reason}` : ""}${message ? `: ${message}` : ""}`;
}

export function describeRequest({ user, verb, resource, group, name, status, fault }: ApiRequest): string {
  const target = [[resource || "discovery", group].filter(Boolean).join("."), name].filter(Boolean).join(" ");
  return `${user.split(":").at(-1)}: ${verb} ${target} -> ${status}${fault ? " (injected)" : ""}`;
}

function wordsFor(entry: Exclude<Entry, ObjectChange>): Words {
  switch (entry.source) {
    case "step":
      return { source: "step", summary: entry.summary };
    case "check":
      return { source: "step", summary: `Check "${entry.name}": ${entry.status}`, problem: entry.status === "failed" };
    case "call":
      return { source: "cli", ...firstLine(callerOf(entry) + shellCommand(["func", ...entry.args])) };
    case "exit": {
      const summary = `${callerOf(entry)}func ${entry.args[0]} exited with ${entry.code}`;
      return { source: "cli", summary, detail: entry.stdout + entry.stderr, problem: entry.code !== 0 };
    }
    case "api":
      return { source: "api", summary: describeRequest(entry), problem: entry.status >= 400 && entry.status !== 404 };
    case "git":
      return { source: "git", ...served(`${entry.action} ${entry.repository} over ${entry.protocol}`, entry) };
    case "registry": {
      const { client, method, action, target, repository, reference } = entry;
      const what = [client !== "other" && `${client}:`, action, method, target, repository, reference?.slice(0, 19)];
      return { source: "registry", ...served(what.filter(Boolean).join(" "), entry) };
    }
    case "http": {
      const { method, url, status, body } = entry;
      return { source: "http", summary: `${method} ${url} -> ${status}`, detail: body, problem: status >= 400 };
    }
    case "container":
      return { source: "log", ...firstLine(`${entry.container}: ${entry.text.trimEnd()}`) };
    case "operator":
      return { source: "log", ...firstLine(`operator: ${entry.text}`) };
    case "refusal":
      return {
        source: "log",
        summary: `The stand-in for ${entry.standIn} does not support ${entry.what}`,
        problem: true,
      };
    case "image":
      return {
        source: "registry",
        summary: `Image ${entry.name}: ${countOf(entry.files)}`,
        detail: JSON.stringify(entry.config, null, 2),
      };
    case "files":
      return {
        source: "step",
        summary: `Left in ${entry.dir}: ${countOf(entry.files)}`,
        detail: Object.keys(entry.files).join("\n"),
      };
    case "gap":
      return {
        source: "step",
        summary: `[… ${plural(entry.count, "entry", "entries")} of the source "${entry.of}" cut …]`,
      };
    case "prose":
      return entry.line;
  }
}

/** The kinds whose life a reader follows. Writes of the others show as API requests. */
const TOLD = ["functions.dev/", "serving.knative.dev/", "tekton.dev/"];

function changeLines({ type, object, previous }: ObjectChange<WithConditions>): Words[] {
  if (object.kind === "Event") {
    const { involvedObject: about, reason, message = "", type: severity } = object as KubeEvent;
    const summary = `${about.kind} ${about.name}: ${reason}: ${message}`;
    return type === "deleted" ? [] : [{ source: "event", summary, problem: severity === "Warning" }];
  }
  if (!TOLD.some((group) => object.apiVersion?.startsWith(group))) return [];
  const name = `${object.kind} ${object.metadata.name}`;
  if (type === "deleted") return [{ source: "condition", summary: `${name} deleted` }];
  const before = new Set(previous?.status?.conditions?.map(describeCondition));
  const changed = (object.status?.conditions ?? []).filter((condition) => !before.has(describeCondition(condition)));
  return [
    ...(type === "added" ? [{ summary: `${name} created` }] : []),
    ...changed.map((condition) => ({
      summary: `${name}: ${describeCondition(condition)}`,
      problem: condition.status === "False",
    })),
  ].map((words) => ({ ...words, source: "condition" }));
}

const callerOf = ({ by }: { by: string }): string => (by === "operatorCli" ? "operator: " : "");

const countOf = (files: FileList): string => plural(Object.keys(files).length, "path");

function served(what: string, { username, auth, status, fault }: GitRequest | RegistryRequest): Omit<Words, "source"> {
  const who = auth === "anonymous" ? "anonymously" : `as ${username}${auth === "refused" ? " (refused)" : ""}`;
  // An anonymous request that gets 401 is how a client learns which credentials to send.
  const problem = auth === "refused" || fault !== undefined || status === 403 || status >= 500;
  return { summary: `${what} ${who} -> ${status || "held"}${fault ? ` (injected: ${fault})` : ""}`, problem };
}

function firstLine(text: string): Omit<Words, "source"> {
  const [summary = ""] = text.split("\n", 1);
  return summary === text ? { summary } : { summary, detail: text };
}
