import { apiServerRefusal } from "../credentials/consumers/api-server.ts";
import { buildCredentials } from "../credentials/consumers/build.ts";
import { funcCredentials } from "../credentials/consumers/func.ts";
import { funcOperatorRefusal } from "../credentials/consumers/func-operator.ts";
import { knativeCredentials } from "../credentials/consumers/knative.ts";
import { kubeletCredentials } from "../credentials/consumers/kubelet.ts";
import type { Lookup } from "../credentials/consumers/lookup.ts";
import { type Presented, sameCredentials } from "../credentials/credentials.ts";
import { type Reading, readSecret } from "../credentials/reader.ts";
import type { RegistrySecret } from "../credentials/secret.ts";
import type { Repository } from "../oci/reference.ts";
import { whyUnfinished } from "./unfinished.ts";

export const CONSUMERS = ["api-server", "kubelet", "knative", "func-operator", "func", "build"] as const;
export type Consumer = (typeof CONSUMERS)[number];

export interface Verdict {
  ok: boolean;
  reason: string;
}

/** `flaw` is a refusal by the API server that is already known. */
type JudgedSecret = RegistrySecret & { flaw?: string | undefined };

type Lookups = Partial<Record<Consumer, Lookup[]>> &
  Record<"kubelet" | "knative" | "func", [Lookup]> & { build: [Lookup, Lookup] };

export interface Judgement {
  reading: Reading;
  consumers: Record<Consumer, Verdict>;
}

/** Who takes part in each step. A pipeline mounts a Secret that func writes, so `build` is not among them. */
const STEPS = [
  ["rebuild", ["api-server", "func-operator", "func"]],
  ["pull", ["api-server", "kubelet", "knative"]],
] as const;

export const NEEDED: readonly Consumer[] = [...new Set(STEPS.flatMap(([, names]) => names))];

export interface Trouble {
  fails: ("rebuild" | "pull")[];
  reason: string;
}

/** What upstream's pair could not do with the Secret, and why. `check`, `audit` and `fix` all go by this. */
export function troubleWith(secret: JudgedSecret, image: Repository): Trouble | undefined {
  const unfinished = whyUnfinished(secret, image);
  if (unfinished) return { fails: ["rebuild", "pull"], reason: `the Secret ${unfinished}` };
  const { reading, consumers } = judge(secret, image);
  const failing = STEPS.flatMap(([step, names]) => {
    const name = names.find((candidate) => !consumers[candidate].ok);
    return name ? [{ step, reason: `${name}: ${consumers[name].reason}` }] : [];
  });
  if (failing.length === 0) return undefined;
  const reasons = new Set(failing.map(({ reason }) => reason));
  return { fails: failing.map(({ step }) => step), reason: reading.ok ? [...reasons].join("; ") : reading.message };
}

/** What the consumers that look into the document find there. `build` has one answer for s2i and one for pack. */
export function lookUp(secret: RegistrySecret, image: Repository): Lookups {
  return {
    kubelet: [kubeletCredentials([secret], image)],
    knative: [knativeCredentials([secret], image)],
    func: [funcCredentials(secret, image)],
    build: [buildCredentials(secret, image, "s2i"), buildCredentials(secret, image, "pack")],
  };
}

/** What the Secret means, and what each consumer would do with it. */
export function judge(secret: JudgedSecret, image: Repository): Judgement {
  const reading = readSecret(secret, image);
  const hostWide = readSecret(secret, { host: image.host, repository: "" });
  const verdictOn = (lookup: Lookup): Verdict => {
    if (lookup.outcome !== "found") return { ok: false, reason: lookup.reason };
    const verdicts = lookup.credentials.map((offered) => compare(offered, reading, hostWide));
    return verdicts.find(({ ok }) => ok) ?? compare(lookup.credentials[0], reading, hostWide);
  };
  const unless = (refusal: string | undefined, reason: string): Verdict => ({
    ok: !refusal,
    reason: refusal ?? reason,
  });

  const stored = unless(secret.flaw ?? apiServerRefusal(secret), "stores it");
  const inCluster = (verdict: Verdict): Verdict =>
    stored.ok || !verdict.ok ? verdict : { ok: false, reason: "it never sees a Secret that cannot be stored" };
  const { kubelet, knative, func, build } = lookUp(secret, image);
  return {
    reading,
    consumers: {
      "api-server": stored,
      kubelet: inCluster(verdictOn(kubelet[0])),
      knative: inCluster(verdictOn(knative[0])),
      "func-operator": inCluster(unless(funcOperatorRefusal(secret), "accepts the type and key, and hands it to func")),
      func: verdictOn(func[0]),
      build: inCluster(bothBuilders(verdictOn(build[0]), verdictOn(build[1]))),
    },
  };
}

function compare(offered: Presented, reading: Reading, hostWide: Reading): Verdict {
  const no = (reason: string): Verdict => ({ ok: false, reason });
  const yes = (reason: string): Verdict => ({ ok: true, reason });
  const isMeant = (meant: Reading): boolean => meant.ok && sameCredentials(meant.credentials, offered);
  if (offered.kind === "anonymous") return no("the entry that it tries first is empty");
  if (offered.kind !== "password") return yes(`uses the ${offered.kind.replace("-", " ")}`);

  if (!offered.username) return no("it sends an empty user name");
  if (!offered.password) return no("it sends a user name without a password");
  if (isMeant(reading)) return yes("uses the password");
  if (isMeant(hostWide)) return yes("uses the password for the whole host, not the one for this path");
  if (/[\r\n]$/.test(offered.username) || /[\r\n]$/.test(offered.password)) {
    return no("it sends the line break at the end of the user name or password");
  }
  if (!reading.ok)
    return reading.error === "invalid-auth" || offered.username.includes(":")
      ? no("it sends a malformed login")
      : yes("uses a password");
  if (reading.credentials.kind === "password") return no("it picks other credentials than those meant for this image");
  if (reading.credentials.kind === "identity-token") return yes("uses the password beside the identity token");
  return yes("uses a password whose key matches only by its loose rules, and may be meant for other images");
}

function bothBuilders(s2i: Verdict, pack: Verdict): Verdict {
  if (s2i.reason === pack.reason) return s2i;
  const described = Object.entries({ s2i, pack }).map(([builder, { reason }]) => `${builder}: ${reason}`);
  return { ok: s2i.ok && pack.ok, reason: described.join("; ") };
}
