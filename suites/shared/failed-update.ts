import { conditionOf, type Fixtures, knativeServices } from "func-conformance";

export const PROGRESS_DEADLINE = "serving.knative.dev/progress-deadline";

/** Gives the Service a revision of this image that cannot start, and waits until Knative has given up on it. */
export async function failUpdate({ cluster }: Pick<Fixtures, "cluster">, image: string): Promise<void> {
  const metadata = { annotations: { [PROGRESS_DEADLINE]: "1s" } };
  const containers = [{ image, envFrom: [{ secretRef: { name: "absent" } }] }];
  await cluster.patch(knativeServices, "hello", { spec: { template: { metadata, spec: { containers } } } });
  await cluster.until(knativeServices, "hello", "fail", (now) => conditionOf(now, "Ready")?.status === "False", {
    silenceSeconds: 60,
  });
}
