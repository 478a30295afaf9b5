import { refuse } from "../controllers/admission.ts";
import { Unsupported } from "../refusal.ts";

const GROUP = "autoscaling.knative.dev";
const KPA = `kpa.${GROUP}`;
const MAX_INT32 = 2 ** 31 - 1;
/** Each is a process on this machine. */
const MAX_REPLICAS = 10;
const LEAST_TARGET = 0.01;

const INTEGER = /^[+-]?\d+$/;
const FLOAT = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;

/** How many Pods a Revision has while it gets traffic. Nothing here scales by load, or to zero. */
export function replicasOf(annotations: Record<string, string> = {}): number {
  return Number(annotations[`${GROUP}/min-scale`] ?? annotations[`${GROUP}/minScale`]) || 1;
}

/** Refuses the bounds, metrics and targets that Serving's webhook refuses in a Revision's template. */
export function checkAutoscaling(annotations: Record<string, string> = {}): void {
  const at = (key: string): string => `spec.template.metadata.annotations.${key}`;
  /** The first of a setting's spellings that is there. */
  const number = (spellings: string[], form: RegExp, least: number, most: number): number | undefined => {
    const key = spellings.map((name) => `${GROUP}/${name}`).find((name) => name in annotations);
    if (key === undefined) return undefined;
    const text = annotations[key] ?? "";
    if (!form.test(text)) refuse(`invalid value: ${text}`, at(key));
    if (Number(text) < least || Number(text) > most) refuse(`expected ${least} <= ${text} <= ${most}`, at(key));
    return Number(text);
  };

  const min = number(["min-scale", "minScale"], INTEGER, 0, MAX_INT32) ?? 0;
  const max = number(["max-scale", "maxScale"], INTEGER, 0, MAX_INT32) ?? 0;
  if (max !== 0 && max < min) refuse(`max-scale=${max} is less than min-scale=${min}`, at(`${GROUP}/max-scale`));
  if (min > MAX_REPLICAS) throw new Unsupported("Knative Serving", `a min-scale above ${MAX_REPLICAS}`);
  number(["target"], FLOAT, LEAST_TARGET, Number.POSITIVE_INFINITY);
  number(["target-utilization-percentage", "targetUtilizationPercentage"], FLOAT, 1, 100);

  // Other autoscalers take metrics of their own.
  const { [`${GROUP}/metric`]: metric = "concurrency", [`${GROUP}/class`]: scaler = KPA } = annotations;
  if (scaler === KPA && !["concurrency", "rps"].includes(metric)) {
    refuse(`invalid value: ${metric}`, at(`${GROUP}/metric`));
  }
}
