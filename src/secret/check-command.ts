import { portableKey } from "../credentials/credentials.ts";
import type { Reading } from "../credentials/reader.ts";
import { DOCKER_CONFIG_KEY, DOCKER_CONFIG_TYPE } from "../credentials/secret.ts";
import { parseImageReference, type Repository } from "../oci/reference.ts";
import { type FileOptions, readSecrets } from "./input.ts";
import { type InputSecret, labelOf, nameOf } from "./manifest.ts";
import { printJson, printLines, printNotes, table } from "./output.ts";
import { costsOf, misplacedKey, repair } from "./repair.ts";
import { CONSUMERS, type Judgement, judge, troubleWith } from "./verdicts.ts";

/** `secret check`. Resolves with the exit code. */
export async function check(file: string, options: FileOptions): Promise<number> {
  const image = parseImageReference(options.image);
  const { secrets, notes } = await readSecrets(file, image, options.name);
  const results = secrets.map((secret) => ({ secret, ...judge(secret, image) }));

  printNotes(notes);
  if (options.json) {
    printNotes(results.flatMap(({ reading }) => (reading.ok ? reading.warnings : [reading.message])));
    printJson(results.map((result) => checkEntry(result.secret, result)));
  } else {
    printLines(results.flatMap((result) => ["", ...checkReport(result.secret, result, image)]).slice(1));
  }
  return secrets.some((secret) => troubleWith(secret, image)) ? 1 : 0;
}

export function checkEntry(secret: InputSecret, { reading, consumers }: Judgement): object {
  return { name: nameOf(secret), credentials: summarise(reading), consumers };
}

export function checkReport(secret: InputSecret, judgement: Judgement, image: Repository): string[] {
  const { reading, consumers } = judgement;
  const rows = CONSUMERS.map((name) => [name, consumers[name].ok ? "yes" : "no", consumers[name].reason]);
  const body = [
    `Credentials: ${describe(reading)}`,
    "",
    ...table([["CONSUMER", "USABLE", "WHY"], ...rows]),
    "",
    ...(reading.ok ? reading.warnings.map((warning) => `Warning: ${warning}`) : []),
    `What to do: ${advice(secret, judgement, image)}`,
  ];
  return [
    `Secret ${labelOf(secret)}, for ${image.host}/${image.repository}`,
    ...body.map((line) => line && `  ${line}`),
  ];
}

function summarise(reading: Reading): object {
  if (!reading.ok) return { kind: "error", error: reading.error };
  const { credentials } = reading;
  return credentials.kind === "password"
    ? { kind: "password", username: credentials.username }
    : { kind: credentials.kind };
}

function describe(reading: Reading): string {
  if (!reading.ok) return `unreadable (${reading.error}). ${reading.message}`;
  const { credentials } = reading;
  if (credentials.kind === "password") return `a password, for user ${credentials.username}`;
  return credentials.kind === "anonymous" ? "none for this image" : "an identity token";
}

function advice(secret: InputSecret, judgement: Judgement, image: Repository): string {
  const failing = CONSUMERS.filter((name) => !judgement.consumers[name].ok);
  if (failing.length === 0) return "nothing; every consumer can use it.";
  const repaired = repair(secret, image);
  if (!repaired.ok) {
    const create = `kubectl create secret docker-registry NAME --docker-server=${portableKey(image.host)} --docker-username=USER --docker-password=PASSWORD`;
    const unreadable = !judgement.reading.ok || judgement.reading.credentials.kind !== "password";
    return unreadable ? `make a new Secret: ${create}` : `correct it by hand. ${repaired.problem}`;
  }
  const costs = costsOf(repaired);
  const flags = [...new Set(costs.map(({ flag }) => ` and ${flag}`))].join("");
  const price = costs.length > 0 ? `, but must ${costs.map(({ what }) => what).join(", and ")}` : "";
  const servesBuild = judge(repaired.manifest, image).consumers.build.ok;
  const result = servesBuild ? "every consumer can use" : "rebuilds and pulls";
  const fix = `\`func-conformance secret fix\`, with the same arguments${flags}, prints a Secret that ${result}${price}`;
  if (failing.join() === "build") {
    return `nothing, unless a build mounts this Secret itself. If one does, ${servesBuild ? fix : "give it one of its own"}.`;
  }
  const misplaced = misplacedKey(secret);
  const retype = secret.type === DOCKER_CONFIG_TYPE ? "" : `, with the type ${DOCKER_CONFIG_TYPE}`;
  const rename =
    misplaced === undefined ? "" : `rename the data key ${misplaced} to ${DOCKER_CONFIG_KEY}${retype}. Or: `;
  return `${rename}${fix}. ${repaired.mustReplace ? "Replace the old one with it; applying it is refused." : "Apply that."}`;
}
