// Completes a record with what the subjects left: the images that they pushed, and their files.

import { uniqBy } from "es-toolkit";
import { shippedMiddleware } from "../../contract/runtimes.ts";
import type { RegistryClient } from "../../oci/client.ts";
import { RegistryError } from "../../oci/errors.ts";
import { type Image, readImage } from "../../oci/images.ts";
import type { FileList, LeftFiles, PushedImage } from "../../record/entries.ts";
import { CorruptLayer, listDirectory, listLayer } from "../../record/file-list.ts";
import { messageOf } from "../../util/errors.ts";
import { middlewareLayer, type RegistryProject } from "../api/registry.ts";
import type { Session, Workplace } from "./session.ts";

const READ_MINUTES = 5;

/** Many scenarios push the same layer. One that held no credential when it was first read cannot hold a later one. */
const cleanLayers = new Map<string, FileList>();
let givenLayers: Promise<string[]> | undefined;

/** Resolves with why an image could not be read, if one could not. */
export async function recordImages(session: Session, projects: RegistryProject[]): Promise<string | undefined> {
  let unread: string | undefined;
  for (const project of projects) {
    const pushes = await project.requests({ action: "push", target: "manifest", method: "PUT", status: 201 });
    if (pushes.length === 0) continue;
    // The scenario's own signal is aborted once a subject has fallen, and its images are still there.
    const signal = AbortSignal.timeout(Math.ceil(READ_MINUTES * 60_000 * session.run.patience));
    using client = project.newClient(signal);
    const seen = new Set<string>();
    // By digest, since a later push may have taken the tag.
    for (const { repository, reference, digest = reference } of uniqBy(
      pushes,
      (push) => push.digest ?? push.reference,
    )) {
      try {
        const image = await readImage(client, nameOf(project.host, repository, digest), project.platform);
        const content = JSON.stringify(image.manifest);
        const name = nameOf(project.host, repository, reference);
        if (!seen.has(content)) session.record.add(await entryOf({ session, project, client, signal }, name, image));
        seen.add(content);
      } catch (error) {
        // What a subject has deleted again, or what is no image, can be run by nobody.
        const isGone = error instanceof RegistryError && (error.status === 404 || error.kind === "content");
        if (!isGone) unread ??= `an image that a subject pushed cannot be read: ${messageOf(error)}`;
      }
    }
  }
  return unread;
}

interface Reading {
  session: Session;
  project: RegistryProject;
  client: RegistryClient;
  signal: AbortSignal;
}

async function entryOf(reading: Reading, name: string, image: Image): Promise<PushedImage> {
  const { session, signal } = reading;
  // Leaving these out only saves time, so without them every layer is read.
  givenLayers ??= readGivenLayers(reading).catch(() => []);
  const given = await givenLayers;
  const { config, manifest } = image;
  const entry: PushedImage = {
    source: "image",
    time: Date.now(),
    name,
    config,
    annotations: manifest.annotations,
    files: {},
    credentials: [],
  };
  for (const layer of image.layers.filter(({ digest }) => !given.includes(digest))) {
    try {
      const known = cleanLayers.get(layer.digest);
      const { files, credentials } = known
        ? { files: known, credentials: [] }
        : await listLayer(layer, { credentials: session.names.credentials, madeAnew: session.madeAnew }, signal);
      if (credentials.length === 0) cleanLayers.set(layer.digest, files);
      Object.assign(entry.files, files);
      entry.credentials.push(...credentials);
    } catch (error) {
      if (!(error instanceof CorruptLayer)) throw error;
      entry.corrupt = error.message;
    }
  }
  return entry;
}

/** The large layers that the harness itself provides. */
async function readGivenLayers({ session, project, client }: Reading): Promise<string[]> {
  const base = await readImage(client, session.run.environment.images.node, project.platform);
  const middleware = await Promise.all(Object.values(shippedMiddleware).map(middlewareLayer));
  return [...base.layers, ...middleware].map(({ digest }) => digest);
}

function nameOf(host: string, repository = "", reference = "latest"): string {
  return `${host}/${repository}${reference.includes(":") ? "@" : ":"}${reference}`;
}

export async function recordFiles(session: Session): Promise<void> {
  for (const left of await listWorkplaces(session)) session.record.add(left);
}

export async function listWorkplaces(session: Session): Promise<LeftFiles[]> {
  const lists: LeftFiles[] = [];
  for (const workplace of session.workplaces) {
    const { owner, place, dir } = workplace;
    lists.push({ source: "files", time: Date.now(), owner, place, dir, files: await filesIn(session, workplace) });
  }
  return lists;
}

async function filesIn(session: Session, { place, dir, leaveOut, isShared }: Workplace): Promise<FileList> {
  const { names, namespaces, startedAt } = session;
  // A file system's clock may lag by a tick.
  const since = isShared ? startedAt - 1_000 : 0;
  const files = await listDirectory(dir, {
    credentials: names.credentials,
    madeAnew: session.madeAnew,
    searchAll: place !== "project",
    leaveOut,
    since,
  });
  if (!isShared) return files;
  const isOurs = ([path, { credentials }]: [string, FileList[string]]): boolean =>
    credentials !== undefined || namespaces.some((namespace) => path.includes(namespace));
  return Object.fromEntries(Object.entries(files).filter(isOurs));
}

/**
 * A scenario puts logins into the developer's home too. Call this before a command of the CLI, and the result after
 * it, to note which credentials in which files are the CLI's own doing.
 */
export async function watchForCredentials(session: Session): Promise<() => Promise<void>> {
  const find = async (): Promise<string[]> => {
    if (session.names.credentials.values().length === 0) return [];
    const places = [...session.workplaces].filter(({ owner, place }) => owner === "cli" && place !== "project");
    const lists = await Promise.all(places.map(async (place) => heldIn(place.dir, await filesIn(session, place))));
    return lists.flat().map(({ key }) => key);
  };
  const before = await find();
  return async () => {
    for (const key of await find()) if (!before.includes(key)) session.writtenByCli.add(key);
  };
}

/** Each credential in each file, with a key that is the same in every listing. */
export function heldIn(dir: string, files: FileList): { path: string; name: string; key: string }[] {
  return Object.entries(files).flatMap(([path, { credentials = [] }]) =>
    credentials.map((name) => ({ path, name, key: `${name} ${dir}/${path}` })),
  );
}
