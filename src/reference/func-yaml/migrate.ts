import semver from "semver";
import { type Document, isMap, isScalar, isSeq, YAMLMap } from "yaml";

/** The newest version that every generation of upstream's CLI understands. */
export const SPEC_VERSION = "0.36.0";

const BUILDERS = ["pack", "s2i", "host"];
const OLD_DEFAULT_BUILDER_IMAGE = "gcr.io/paketo-buildpacks/builder:base";
/** Where the keys went that were once at the top. */
export const SECTIONS = {
  build: ["git", "builder", "builderImages", "buildpacks", "buildEnvs"],
  run: ["volumes", "envs"],
  deploy: ["namespace", "annotations", "options", "labels", "healthEndpoints"],
};

const migrations: [version: string, apply: (document: Document) => void][] = [
  ["0.23.0", nameBuilderImage],
  ["0.25.0", (document) => void document.delete("version")],
  ["0.34.0", splitIntoSections],
  ["0.35.0", flattenInvocation],
  ["0.36.0", correctClaimSpelling],
];

/** Brings an older document up to 0.36.0 in place. Entries are moved and not copied, so their comments go with them. */
export function migrate(document: Document): void {
  const pending = migrations.filter(([version]) => isOlderThan(document, version));
  for (const [, apply] of pending) apply(document);
  if (pending.length > 0) document.set("specVersion", SPEC_VERSION);
}

export function isOlderThan(document: Document, version: string): boolean {
  const written = document.get("specVersion");
  if (written === undefined || written === null || written === "") return true;
  if (typeof written !== "string" || !semver.valid(written)) {
    throw new Error(`specVersion: expected a version such as ${SPEC_VERSION}`);
  }
  return semver.lt(written, version);
}

/** The mapping at a path, made if it is absent or empty. */
export function sectionAt(document: Document, path: readonly string[]): YAMLMap {
  let section = document.contents as YAMLMap;
  for (const key of path) {
    const child = section.get(key, true) as unknown;
    if (!isMap(child)) {
      // An alias becomes a copy, so that an edit changes one place only.
      const held = section.has(key) ? section.toJS(document)[key] : undefined;
      section.set(key, typeof held === "object" && held ? document.createNode(held) : new YAMLMap());
    }
    section = section.get(key, true) as unknown as YAMLMap;
    if (section.items.length === 0) section.flow = false;
  }
  return section;
}

function nameBuilderImage(document: Document): void {
  const builder = document.get("builder");
  if (typeof builder !== "string" || BUILDERS.includes(builder)) return;
  document.delete("builder");
  if (builder && builder !== OLD_DEFAULT_BUILDER_IMAGE) sectionAt(document, ["builderImages"]).set("pack", builder);
}

function splitIntoSections(document: Document): void {
  const top = document.contents as YAMLMap;
  // `build` used to say where to build: "local" or "git".
  if (isScalar(top.get("build", true))) top.delete("build");
  for (const [section, keys] of Object.entries(SECTIONS)) {
    for (const key of keys) {
      const pair = top.items.find((item) => String(item.key) === key);
      if (!pair || document.hasIn([section, key])) continue;
      top.delete(key);
      sectionAt(document, [section]).add(pair);
    }
  }
}

function flattenInvocation(document: Document): void {
  const format = document.getIn(["invocation", "format"]);
  document.delete("invocation");
  if (format && format !== "http") document.set("invoke", format);
}

function correctClaimSpelling(document: Document): void {
  const volumes = document.getIn(["run", "volumes"]);
  if (!isSeq(volumes)) return;
  for (const { key } of volumes.items.flatMap((volume) => (isMap(volume) ? volume.items : []))) {
    if (isScalar(key) && key.value === "presistentVolumeClaim") key.value = "persistentVolumeClaim";
  }
}
