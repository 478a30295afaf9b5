// What subjects asked of the API server, git and the registry, and how often they built, cloned and wrote.

import { countBy } from "es-toolkit";
import { type EntryOf, isWrite } from "../../record/entries.ts";
import { DEVELOPER } from "../../scenario/api/developer.ts";
import type { FactSheet } from "./fact.ts";

export function addApiRequests(sheet: FactSheet, requests: EntryOf<"api">[]): void {
  const actionOf = ({ verb, resource, group }: EntryOf<"api">): string =>
    resource
      ? `${verb} ${resource.replace(/^[^/]+/, (plural) => (group ? `${plural}.${group}` : plural))}`
      : "discovery";
  for (const request of requests) {
    const outcome = request.status < 400 ? "" : ` (${request.status})`;
    sheet.lines({ area: "actions", topic: `${actorOf(request)}'s API requests` }, actionOf(request) + outcome);
  }
  const written = requests.filter((request) => isWrite(request) && request.status < 300);
  for (const [action, count] of Object.entries(countBy(written, actionOf)))
    sheet.count({ area: "actions", topic: "Writes" }, action, count);
}

function actorOf({ user }: EntryOf<"api">): string {
  const [, , namespace = "", account = user] = user.split(":");
  if (account === DEVELOPER) return "The CLI";
  return namespace.endsWith("-system") ? "The operator" : `The account ${account}`;
}

export function addGitRequests(sheet: FactSheet, requests: EntryOf<"git">[]): void {
  const thing = { area: "actions", topic: "Requests to git" } as const;
  for (const { action, repository, protocol, username = "nobody", status } of requests)
    sheet.lines(thing, `${action} of ${repository} over ${protocol} as ${username} (${status})`);
  sheet.count(thing, "clones", requests.filter(({ action, status }) => action === "fetch" && status < 400).length);
}

export function addRegistryRequests(sheet: FactSheet, all: EntryOf<"registry">[]): void {
  const thing = { area: "actions", topic: "Requests to the registry" } as const;
  // The node and Knative pull for themselves, and only what they do not have yet.
  const requests = all.filter(({ client }) => client === "other");
  for (const { action, target, repository, reference, host, username = "nobody", status } of requests) {
    const what = target === "manifest" ? `manifest ${repository}:${reference}` : `${target ?? ""} ${repository ?? ""}`;
    const refused = status < 400 || status === 404 ? "" : ` (${status})`;
    sheet.lines(thing, `${action} ${what} at ${host} as ${username}${refused}`);
  }
  const pushes = requests.filter(
    ({ target, method, status }) => target === "manifest" && method === "PUT" && status === 201,
  );
  sheet.count(thing, "pushes of a manifest", pushes.length);
}
