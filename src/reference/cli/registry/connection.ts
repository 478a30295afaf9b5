import type { Connection } from "../../image/login.ts";
import { extraCertificates } from "../../trust.ts";
import type { Context } from "../context.ts";

export function connectionTo(host: string, insecure: boolean, { env, signal }: Context): Connection {
  return { insecureHost: insecure ? host : undefined, ca: extraCertificates(env), signal };
}
