import { randomBytes } from "node:crypto";
import type { Account } from "../services.ts";

/** An account, and the project or repository that it was issued for. */
export interface Issued<Owner> extends Account {
  owner: Owner;
  access: "push" | "pull";
  recorded: boolean;
  revoked: boolean;
}

/** Whoever presented credentials. */
export interface Caller<Owner> {
  /** Safe to record: never text that the client chose, which could be a password. */
  username: string;
  /** The issued account that was meant. */
  account?: Issued<Owner> | undefined;
  valid: boolean;
}

/** The name under which a token is recorded and revoked. A token goes with any user name. */
export const TOKEN = "token";

/** Remembers revoked accounts too, so that the log can say who still presents one. */
export class Accounts<Owner extends { name: string }> {
  readonly #byName = new Map<string, Issued<Owner>>();
  readonly #byPassword = new Map<string, Issued<Owner>>();

  issue(owner: Owner, options: Partial<Pick<Issued<Owner>, "access" | "recorded" | "username">> = {}): Account {
    // A subject's error may give a position in a login, which must not depend on how many scenarios ran before.
    const number = String(this.#byName.size + 1).padStart(3, "0");
    const { access = "push", recorded = true, username = `${owner.name}-user${number}` } = options;
    const password = randomBytes(18).toString("hex");
    const issued = { username, password, owner, access, recorded, revoked: false };
    if (username !== TOKEN) this.#byName.set(username, issued);
    this.#byPassword.set(password, issued);
    return { username, password };
  }

  revoke(owner: Owner, username: string): void {
    const account = [...this.#byPassword.values()].find((one) => one.owner === owner && one.username === username);
    if (!account) throw new Error(`${owner.name} has no account named ${username}`);
    account.revoked = true;
  }

  /** Without a user name, the password alone decides. */
  check(username: string | undefined, password: string): Caller<Owner> {
    const holder = this.#byPassword.get(password);
    const account = holder?.username === TOKEN ? holder : (this.#byName.get(username ?? "") ?? holder);
    if (!account) return { username: "unknown", valid: false };
    const named = username === undefined || account.username === TOKEN || account.username === username;
    return { username: account.username, account, valid: named && account === holder && !account.revoked };
  }

  /** Reads an Authorization header. Empty Basic credentials, which some clients send, are anonymous. */
  identify(header: string | undefined): Caller<Owner> | undefined {
    if (!header) return undefined;
    const [scheme = "", value = ""] = header.split(/\s+/);
    if (scheme.toLowerCase() !== "basic") return this.check("", value);
    const [username = "", ...rest] = Buffer.from(value, "base64").toString().split(":");
    const password = rest.join(":");
    return username || password ? this.check(username, password) : undefined;
  }
}

/** Names become paths, so nothing else is let through. */
export function checkName(kind: string, name: string): void {
  if (name.length <= 128 && /^[a-z0-9]([a-z0-9-]*[a-z0-9])?$/.test(name)) return;
  throw new Error(`${JSON.stringify(name)} cannot name a ${kind}: use lower-case letters, digits and inner hyphens`);
}
