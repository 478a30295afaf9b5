import { expect, type Fixtures, type Published } from "func-conformance";

/** A condition is only the operator's word. That it has read the source shows at the git server. */
export async function expectCloned({ environment }: Fixtures, { repository }: Published): Promise<void> {
  if (!environment.has("env:git-gateway")) return;
  const fetches = await repository.requests({ action: "fetch" });
  expect(fetches.length > 0, "whether the operator cloned the repository").toBe(true);
}
