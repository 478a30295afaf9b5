import { readdir, readFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { buffer } from "node:stream/consumers";
import { promisify } from "node:util";
import { gunzip } from "node:zlib";
import { Failure } from "../../contract/failure.ts";
import { functions } from "../../contract/function-api.ts";
import { shippedMiddleware } from "../../contract/runtimes.ts";
import { events } from "../../kube/core.ts";
import { knativeServices } from "../../kube/knative.ts";
import type { Resource } from "../../kube/objects.ts";
import { pipelineRuns } from "../../kube/tekton.ts";
import { RegistryError } from "../../oci/errors.ts";
import { readImage } from "../../oci/images.ts";
import type { Layer } from "../../oci/model.ts";
import { findCredential } from "../../record/redact.ts";
import { codeOf, messageOf } from "../../util/errors.ts";
import { middlewareLayer, type RegistryProject } from "../api/registry.ts";
import type { Session } from "../engine/session.ts";
import { type Evidence, type Invariant, Unread } from "./invariant.ts";

interface Place {
  where: string;
  text: string | Buffer | Unread;
}

export const noCredentialLeaks: Invariant = {
  id: "no-credential-leaks",
  title: "No credential appears in status, Events, logs, command lines, image layers or func.yaml",
  level: "must",
  harm: "wrong-result",
  reach: "run",
  basis: "expected",
  source: "Kubernetes' good practices for Secrets: their values are not logged or copied to readable places",
  judges: ["cli", "operator", "operatorCli"],
  applies: ({ session }) => session.credentials.length > 0,
  check: async (evidence) => {
    const credentials = [...evidence.session.credentials];
    const { textsCut } = evidence.session.timeline;
    let unread = textsCut === undefined ? undefined : new Unread(textsCut);
    for await (const { where, text } of places(evidence)) {
      if (text instanceof Unread) unread ??= text;
      else if (findCredential(text, credentials))
        throw new Failure(`A credential appears in ${where}.`, { cause: where });
    }
    if (unread) throw unread;
  },
};

async function* places({ session, fixtures }: Evidence): AsyncGenerator<Place> {
  yield* session.timeline.texts;
  // A PipelineRun's spec holds its steps' command lines.
  for (const resource of [functions, events, pipelineRuns, knativeServices] as Resource[]) {
    yield {
      where: `a ${resource.kind} object`,
      text: JSON.stringify(session.timeline.changes(resource).map(({ object }) => object)),
    };
  }
  for (const path of await readdir(session.dir, { recursive: true }).catch(() => [])) {
    if (basename(path) !== "func.yaml") continue;
    // An operator that still runs may remove its checkout at any time.
    yield { where: "func.yaml", text: await readFile(join(session.dir, path)).catch(() => "") };
  }
  for (const project of fixtures.registry.projects) yield* pushedContent(session, project);
}

/** The configuration and layers of every image that a subject pushed. */
async function* pushedContent(session: Session, project: RegistryProject): AsyncGenerator<Place> {
  const pushes = await project.requests({ action: "push", target: "manifest", method: "PUT", status: 201 });
  if (pushes.length === 0) return;
  // These only save time, so without them every layer is searched.
  const seen = new Set(await givenLayers(session, project).catch(() => []));
  for (const name of new Set(pushes.map((push) => nameOf(project.host, push.repository, push.reference)))) {
    const image = await readImage(project.client, name).catch((error: unknown) => {
      // What a subject has deleted again can be read by nobody.
      const isGone = error instanceof RegistryError && error.status === 404;
      return isGone ? undefined : new Unread(`an image that a subject pushed cannot be read: ${messageOf(error)}`);
    });
    if (image instanceof Unread) yield { where: "an image", text: image };
    if (!image || image instanceof Unread) continue;
    yield { where: "an image's configuration", text: JSON.stringify([image.config, image.manifest]) };
    for (const layer of image.layers.filter(({ digest }) => !seen.has(digest))) {
      seen.add(layer.digest);
      yield { where: "an image layer", text: await contentOf(layer) };
    }
  }
}

/** The large layers that existed before any credential did. */
async function givenLayers({ run }: Session, { client }: RegistryProject): Promise<string[]> {
  const base = await readImage(client, run.environment.images.node, {
    os: "linux",
    architecture: run.environment.architecture,
  });
  const middleware = await Promise.all(Object.values(shippedMiddleware).map(middlewareLayer));
  return [...base.layers, ...middleware].map(({ digest }) => digest);
}

function nameOf(host: string, repository = "", reference = "latest"): string {
  return `${host}/${repository}${reference.includes(":") ? "@" : ":"}${reference}`;
}

const LAYER_LIMIT_MIB = 128;

async function contentOf(layer: Layer): Promise<Buffer | Unread> {
  const maxOutputLength = LAYER_LIMIT_MIB * 1024 * 1024;
  const tooLarge = new Unread(`an image layer is larger than ${LAYER_LIMIT_MIB} MiB`);
  if (layer.size > maxOutputLength) return tooLarge;
  if (/zstd$/.test(layer.mediaType)) return new Unread("an image layer is compressed with zstd");
  try {
    const bytes = await buffer(await layer.open());
    return /gzip$/.test(layer.mediaType) ? await promisify(gunzip)(bytes, { maxOutputLength }) : bytes;
  } catch (error) {
    if (codeOf(error) === "ERR_BUFFER_TOO_LARGE") return tooLarge;
    if (!codeOf(error)?.startsWith("Z_")) return new Unread(`an image layer cannot be read: ${messageOf(error)}`);
    throw new Failure(`A subject pushed a layer that is not the gzip that it claims to be: ${messageOf(error)}`, {
      cause: messageOf(error),
    });
  }
}
