import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { RegistryClient } from "../../../../oci/client.ts";
import { UntrustedRegistry } from "../../../../oci/errors.ts";
import { pushImage } from "../../../../oci/images.ts";
import { type ImageReference, parseImageReference } from "../../../../oci/reference.ts";
import { messageOf } from "../../../../util/errors.ts";
import type { OwnContainer } from "../container.ts";
import { builderLacks, Exit } from "../failures.ts";
import { clientFor, lifecycleLogin } from "../registry.ts";
import { type Builder, buildApp, detect, readBuildVariables } from "./buildpacks.ts";

// Nothing is cached or reused, and files have no owners, so most of these change nothing.
const FLAGS =
  "app cache-dir cache-image gid layers log-level platform previous-image report run-image skip-restore uid";
// The lifecycle dates every image so, which makes builds reproducible.
const CREATED = new Date("1980-01-01T00:00:01Z");
const [ANALYSIS_FAILED, BUILD_FAILED, EXPORT_FAILED] = [32, 51, 62];

/** The lifecycle's `creator`, in one of upstream's two builders. */
export async function creator(container: OwnContainer, args: string[], builder: Builder): Promise<void> {
  const { flags, name } = parseArguments(args);
  const place = (flag: string, usual: string): string => flags.get(flag) || container.onMachine(usual);
  const [app, layers] = [place("app", "/workspace"), place("layers", "/layers")];
  const image = parseImageReference(name);
  const insecure = (container.env.CNB_INSECURE_REGISTRIES ?? "").split(",").map((entry) => entry.trim());
  const login = lifecycleLogin(image, container.env);
  using client = clientFor(image, {
    credentials: () => login,
    insecure: insecure.some((prefix) => prefix && name.startsWith(prefix)),
    userAgent: "go-containerregistry/stand-in",
  });

  console.log("===> ANALYZING");
  await analyze(client, image, name);
  console.log("===> DETECTING");
  const variables = readBuildVariables(place("platform", "/platform"), container);
  const runtime = detect(app, variables, builder);

  console.log("===> BUILDING");
  mkdirSync(layers, { recursive: true });
  const root = mkdtempSync(join(layers, "stand-in-"));
  try {
    const recipe = await buildApp(runtime, app, root, variables, container.env).catch((error: unknown) => {
      throw new Exit(BUILD_FAILED, `failed to build: ${messageOf(error)}`, { cause: error });
    });
    console.log(`===> EXPORTING\nSaving ${name}...`);
    const { digest } = await pushImage(client, image, { ...recipe, created: CREATED }).catch((error: unknown) => {
      const cause = `failed to write image to the following tags: [${name}: ${inItsWords(error)}]`;
      throw new Exit(EXPORT_FAILED, `failed to export: ${cause}`);
    });
    console.log(`*** Images (${digest}):\n      ${name}`);
    const report = flags.get("report") || join(layers, "report.toml");
    mkdirSync(dirname(report), { recursive: true });
    writeFileSync(report, `[image]\n  tags = ["${name}"]\n  digest = "${digest}"\n`);
  } finally {
    rmSync(root, { recursive: true, force: true });
  }
}

/** Go's flags: one dash or two, and all before the operands. */
function parseArguments(args: string[]): { flags: Map<string, string>; name: string } {
  const flags = new Map<string, string>();
  const rest = [...args];
  while (rest[0]?.startsWith("-")) {
    const [, flag = "", value] = /^--?([^=]*)(?:=(.*))?$/s.exec(rest.shift() ?? "") ?? [];
    if (!FLAGS.split(" ").includes(flag)) throw builderLacks(`the flag -${flag}`);
    flags.set(flag, value ?? (flag === "skip-restore" ? "true" : (rest.shift() ?? "")));
  }
  const unusable = ["cache-image", "run-image"].find((flag) => flags.get(flag));
  if (unusable) throw builderLacks(`the flag -${unusable} with a value`);
  const [name] = rest;
  if (!name || rest.length > 1) {
    throw new Exit(3, `failed to parse arguments: received ${rest.length} arguments, but expected 1`);
  }
  return { flags, name };
}

/** The lifecycle makes sure that it may push before it builds anything. */
async function analyze(client: RegistryClient, image: ImageReference, name: string): Promise<void> {
  await client.checkPushAccess(image).catch((error: unknown) => {
    const cause = `failed to ensure registry read/write access to ${name}: ${inItsWords(error)}`;
    throw new Exit(ANALYSIS_FAILED, `failed to initialize analyzer: validating registry write access: ${cause}`);
  });
}

function inItsWords(error: unknown): string {
  const untrusted = error instanceof UntrustedRegistry;
  return untrusted ? `x509: certificate signed by unknown authority (${error.message})` : messageOf(error);
}
