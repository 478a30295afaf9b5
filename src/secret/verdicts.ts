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

export const CONSUMERS = ["api-server", "kubelet", "knative", "func-operator", "func", "build"] as const;
export type Consumer = (typeof CONSUMERS)[number];

export interface Verdict {
  ok: boolean;
  reason: string;
}

export interface Judgement {
  reading: Reading;
  consumers: Record<Consumer, Verdict>;
}

/** Whether the four consumers that decide the exit code of `check` can use the Secret. */
export function passes({ consumers }: Judgement): boolean {
  return CONSUMERS.slice(0, 4).every((consumer) => consumers[consumer].ok);
}

/** What the Secret means, and what each consumer would do with it. `flaw` is a refusal already known. */
export function judge(secret: RegistrySecret & { flaw?: string | undefined }, image: Repository): Judgement {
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
  const [s2i, pack] = [buildCredentials(secret, image, "s2i"), buildCredentials(secret, image, "pack")];
  return {
    reading,
    consumers: {
      "api-server": stored,
      kubelet: inCluster(verdictOn(kubeletCredentials([secret], image))),
      knative: inCluster(verdictOn(knativeCredentials([secret], image))),
      "func-operator": inCluster(unless(funcOperatorRefusal(secret), "accepts the type and key, and hands it to func")),
      func: verdictOn(funcCredentials(secret, image)),
      build: inCluster(bothBuilders(verdictOn(s2i), verdictOn(pack))),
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
