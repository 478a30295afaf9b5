import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, posix, resolve } from "node:path";
import { parseArgs } from "node:util";
import { pushImage } from "../../../../oci/images.ts";
import { parseImageReference } from "../../../../oci/reference.ts";
import type { Env } from "../../../../process/group.ts";
import type { Mount } from "../../kubelet/paths.ts";
import type { OwnContainer } from "../container.ts";
import { builderLacks } from "../failures.ts";
import { build } from "./build.ts";
import { type Access, visit } from "./registry.ts";
import { Storage } from "./storage.ts";

const options = {
  authfile: { type: "string" },
  "cert-dir": { type: "string" },
  digestfile: { type: "string" },
  file: { type: "string", short: "f" },
  tag: { type: "string", short: "t" },
  volume: { type: "string", short: "v" },
  "tls-verify": { type: "boolean" },
  // These change how the real one works, and not what it makes.
  isolation: { type: "string" },
  "storage-driver": { type: "string" },
  layers: { type: "boolean" },
} as const;

/** Every value that a flag was given. */
type Flags = (name: keyof typeof options) => string[];

/** `buildah bud` and `buildah push`, as far as upstream's s2i task uses them. */
export async function buildah(container: OwnContainer, args: string[]): Promise<void> {
  const { tokens, positionals } = parseArgs({ args, options, strict: false, tokens: true });
  const given = tokens.filter((token) => token.kind === "option");
  const [command = "", ...operands] = positionals;
  if (!["bud", "build", "push"].includes(command)) throw builderLacks(`the command "buildah ${command}"`);
  const unknown = given.find(({ name }) => !Object.hasOwn(options, name));
  if (unknown) throw builderLacks(`the flag ${unknown.rawName}`);
  const flags: Flags = (name) => given.filter((flag) => flag.name === name).map(({ value }) => value ?? "true");

  const access = accessOf(flags, container.env);
  const storage = new Storage(container.onMachine("/var/lib/containers/stand-in"));
  if (command === "push") return push(operands, flags, access, storage);

  const context = resolve(operands[0] ?? ".");
  const [named = ["Containerfile", "Dockerfile"].find((name) => existsSync(join(context, name)))] = flags("file");
  if (!named) throw new Error("cannot find Containerfile or Dockerfile in context directory");
  const dockerfile = existsSync(named) && flags("file").length > 0 ? named : resolve(context, named);
  const volumes = flags("volume").map((text) => volumeOf(text, container));
  const image = await build({ dockerfile, context, volumes, access, storage, container });
  console.log(`COMMIT ${flags("tag")[0] ?? ""}\n${storage.save(flags("tag"), image)}`);
}

async function push([name, to = name]: string[], flags: Flags, access: Access, storage: Storage): Promise<void> {
  if (!name || !to) throw new Error("at least a source image ID must be specified");
  const transport = /^(oci|oci-archive|dir|docker-archive|docker-daemon|containers-storage):/.exec(to)?.[0];
  if (transport) throw builderLacks(`the transport ${transport}`);
  const { config, layers, created } = storage.load(name);
  const image = parseImageReference(to.replace(/^docker:\/\//, ""));
  console.error("Getting image source signatures");
  const { digest } = await visit(image, access, `pushing image "${name}" to "${to}"`, (client) =>
    pushImage(client, image, { config, layers, created: new Date(created) }),
  );
  console.error("Writing manifest to image destination");
  for (const file of flags("digestfile")) writeFileSync(file, digest);
}

function accessOf(flags: Flags, env: Env): Access {
  const { REGISTRY_AUTH_FILE, DOCKER_CONFIG } = env;
  const byVariable = REGISTRY_AUTH_FILE || (DOCKER_CONFIG ? join(DOCKER_CONFIG, "config.json") : undefined);
  const authFile = flags("authfile").at(-1) ?? byVariable;
  if (authFile && !existsSync(authFile))
    throw new Error(`checking authfile: stat ${authFile}: no such file or directory`);
  const verify = flags("tls-verify").at(-1) ?? "true";
  if (!/^(1|t|true|0|f|false)$/i.test(verify)) throw new Error(`invalid argument "${verify}" for "--tls-verify" flag`);
  const certificates = flags("cert-dir").flatMap((dir) =>
    readdirSync(dir).flatMap((name) => (name.endsWith(".crt") ? readFileSync(join(dir, name), "utf8") : [])),
  );
  return { env, authFile, tlsVerify: /^[1t]/i.test(verify), ca: certificates.join("\n") || undefined };
}

function volumeOf(text: string, container: OwnContainer): Mount {
  const [source = "", target = "", modes = ""] = text.split(":");
  if (!target.startsWith("/")) throw new Error(`validating volumes: incorrect volume format "${text}"`);
  if (!existsSync(source)) throw new Error(`validating volumes: stat ${source}: no such file or directory`);
  const mode = modes.split(",").find((each) => !["", "rw", "z", "Z", "U"].includes(each));
  if (mode) throw builderLacks(`the volume option ${mode}`);
  return { source, path: posix.resolve(container.asWritten(target)) };
}
