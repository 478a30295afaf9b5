import { expect, test } from "vitest";
import { ApiError } from "../../../kube/transport.ts";
import type { Pass } from "../context.ts";
import { requireSecret } from "./secret.ts";

const reading = (answer: () => Promise<undefined>) =>
  requireSecret({ namespace: "team", follow: answer } as Pick<Pass, "namespace" | "follow"> as Pass, "login");

test("an absent Secret waits for its watch, and a forbidden one is tried again", async () => {
  await expect(reading(async () => undefined)).rejects.toMatchObject({ reason: "AuthSecretNotFound", retry: false });
  await expect(reading(() => Promise.reject(new ApiError(403, "Forbidden", "no")))).rejects.toMatchObject({
    reason: "AuthSecretForbidden",
    retry: true,
  });
});
