import { basename } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { groupBy, memoize } from "es-toolkit";
import type { Owner } from "../../contract/failure.ts";
import { type FollowedKind, followedKinds } from "../../contract/kinds.ts";
import type { ApiRequest } from "../../environments/services.ts";
import { secrets } from "../../kube/core.ts";
import type { Entry, LeftFiles } from "../../record/entries.ts";
import type { Violation } from "../../verdict/results.ts";
import { heldIn, listWorkplaces } from "../engine/leavings.ts";
import { REACTION_SECONDS } from "../engine/rest.ts";
import type { Session } from "../engine/session.ts";
import { type Evidence, type Invariant, violation } from "./invariant.ts";

const hasCredentials = ({ session }: Evidence): boolean => session.names.credentials.values().length > 0;

export const noCredentialLeaks: Invariant = {
  id: "no-credential-leaks",
  title: "No credential appears in status, Events, logs, command lines, image layers or func.yaml",
  level: "must",
  basis: "expected",
  source: "Kubernetes' good practices for Secrets: their values are not logged or copied to readable places",
  judges: ["cli", "operator", "operatorCli"],
  harm: "security",
  reach: "scenario",
  applies: hasCredentials,
  check: ({ session }) => {
    const { record, names } = session;
    // Most of an object stays the same from one version to the next.
    const search = memoize((text: string) => names.credentials.namesIn(text));
    const find = (value: unknown): string[] => search(typeof value === "string" ? value : JSON.stringify(value));
    // A container's output comes in pieces, which may split a credential.
    const logs = Object.entries(groupBy(record.from("container"), ({ container }) => container));
    return [
      ...record.entries.flatMap((entry) => leaksIn(entry, find)),
      ...logs.flatMap(([container, pieces]) =>
        leaks(`the log of ${container.replace(/.*\//, "")}`, "pair", find(pieces.map(({ text }) => text).join(""))),
      ),
    ];
  },
};

function leaksIn(entry: Entry, find: (text: unknown) => string[]): Violation[] {
  switch (entry.source) {
    case "operator":
      return leaks("the operator's log", "operator", find(entry.text));
    case "call":
      return entry.by === "cli" ? [] : leaks("a command line of the operator", "operator", find(entry.args.join(" ")));
    case "exit":
      return leaks(`the output of func ${entry.args[0]}`, "cli", entry.credentials ?? []);
    case "api":
    case "object": {
      // A write shows what goes into kinds and namespaces that are not followed.
      const [kind, content] = entry.source === "api" ? [kindOf(entry), entry.body] : [entry.object.kind, entry.object];
      if (kind === secrets.kind || !content) return [];
      const { status, ...rest } = content as { status?: unknown };
      const owner = kind === "Function" ? "operator" : "pair";
      return [
        ...leaks(`a ${kind}'s status`, owner, find(status ?? "")),
        ...leaks(`a ${kind} object`, "pair", Object.values(rest).flatMap(find)),
      ];
    }
    case "image": {
      const reason = `A layer of ${entry.name} is not compressed as it claims, so it cannot be searched: ${entry.corrupt}`;
      return [
        ...leaks("an image's configuration", "pair", find([entry.config, entry.annotations])),
        ...leaks("an image layer", "pair", entry.credentials),
        ...(entry.corrupt ? [violation("an image layer", "pair", reason, { cause: entry.corrupt })] : []),
      ];
    }
    case "files":
      return entry.place === "project"
        ? leaks(
            "func.yaml",
            "cli",
            heldIn(entry.dir, entry.files).map(({ name }) => name),
          )
        : [];
    default:
      return [];
  }
}

function kindOf({ resource, group }: ApiRequest): string {
  const [plural = ""] = resource.split("/");
  const isIt = ({ resource }: FollowedKind): boolean =>
    resource.plural === plural && resource.apiVersion.startsWith(group || "v1");
  return followedKinds.find(isIt)?.resource.kind ?? plural;
}

function leaks(place: string, owner: Owner, names: string[]): Violation[] {
  return names.map((name) =>
    violation(place, owner, `A credential appears in ${place}: the ${name}.`, { cause: name }),
  );
}

/** Where func documents that it keeps a login: docker's own config, and its copy of that format. */
const KEPT_IN_HOME = [".docker/config.json", ".config/func/auth.json"];

export const noCredentialLeftOnDisk: Invariant = {
  id: "no-credential-left-on-disk",
  title: "A subject at rest has left no credential in its HOME, TMPDIR or clone directory, but where it documents one",
  level: "must",
  basis: "expected",
  source: "CWE-459, Incomplete Cleanup: a temporary copy of a credential is removed after use",
  judges: ["cli", "operator", "operatorCli"],
  harm: "security",
  reach: "chance",
  // A subject in the middle of a build has every right to its files.
  applies: (evidence) => hasCredentials(evidence) && !evidence.session.activity.isCliRunning(),
  check: async ({ session }) => {
    const first = leftOnDisk(session, session.record.from("files"));
    if (first.length === 0) return [];
    // An operator that tries again and again may never rest, but each of its passes has files of its own.
    await delay(2 * REACTION_SECONDS * 1000 * session.run.patience);
    await session.flush();
    const second = leftOnDisk(session, await listWorkplaces(session));
    const stillThere = second.filter(({ key }) => first.some((found) => found.key === key));
    if (stillThere.length > 0 && session.activity.isCliRunning()) return undefined;
    return stillThere.map(({ workplace: { owner, place }, path, name }) => {
      // A temporary file has a new number each time.
      const file = basename(path).replace(/\d{3,}/g, "N");
      const where = `${owner === "cli" ? "the CLI's" : "the operator's"} ${place}`;
      return violation(where, owner, `The ${name} is left in ${where}, in ${path}.`, { cause: `${name} in ${file}` });
    });
  },
};

function leftOnDisk(
  session: Session,
  lists: readonly LeftFiles[],
): { workplace: LeftFiles; path: string; name: string; key: string }[] {
  const held = lists
    .filter(({ place }) => place !== "project")
    .flatMap((workplace) => heldIn(workplace.dir, workplace.files).map((one) => ({ ...one, workplace })));
  return held.filter(({ workplace: { owner, place }, path, key }) => {
    if (place === "HOME" && KEPT_IN_HOME.includes(path)) return false;
    return owner === "operator" || session.writtenByCli.has(key);
  });
}
