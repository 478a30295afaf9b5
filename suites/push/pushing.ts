import type { Account, RegistryProject } from "func-conformance";
import { pushers } from "../shared/images.ts";

export function push({ prefix }: RegistryProject): string[] {
  return ["build", "--push", "--registry", prefix];
}

/** Who pushed, by the names that the scenario gives the accounts, since their user names differ from run to run. */
export async function whoPushed(project: RegistryProject, accounts: Record<string, Account>): Promise<string[]> {
  const nameOf = (user: string | undefined): string =>
    Object.entries(accounts).find(([, { username }]) => username === user)?.[0] ?? "somebody else";
  return (await pushers(project)).map(nameOf);
}
