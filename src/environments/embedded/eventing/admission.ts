import { type Trigger, triggers } from "../../../kube/eventing.ts";
import { type Admission, admission, refuse } from "../controllers/admission.ts";
import { anyValue, type KnownFields, unknownField } from "../controllers/known-fields.ts";
import { Unsupported } from "../refusal.ts";

export const EVENTING = "Knative Eventing";

const triggerSpec: KnownFields = {
  broker: true,
  filter: anyValue("attributes"),
  subscriber: {
    uri: true,
    ref: { ...anyValue("name", "namespace"), apiVersion: ["v1", "serving.knative.dev/v1"], kind: ["Service"] },
  },
};

/** The defaults and refusals of Eventing's webhook that a client of Triggers meets. */
export const eventingAdmissions: Admission[] = [admission(triggers, admitTrigger)];

function admitTrigger({ metadata, spec }: Trigger, old: Trigger | undefined): void {
  const unknown = unknownField(spec, triggerSpec, "a Trigger's spec");
  if (unknown) throw new Unsupported(EVENTING, unknown);
  spec.filter ??= {};
  if (!spec.broker) refuse("missing field(s)", "spec.broker");
  if (old && old.spec.broker !== spec.broker) refuse("Immutable fields changed (-old +new)", "spec.broker");
  const invalid = Object.keys(spec.filter.attributes ?? {}).find((name) => !/^[a-z][a-z0-9]*$/.test(name));
  if (invalid !== undefined) refuse(`invalid key name "${invalid}"`, "spec.filter.attributes");

  const { ref, uri } = spec.subscriber ?? {};
  if (!ref && !uri) refuse("expected at least one, got none", "spec.subscriber.ref, spec.subscriber.uri");
  if (!ref) {
    if (!URL.canParse(uri ?? "")) refuse("invalid value: Relative URI is not allowed", "spec.subscriber.uri");
    return;
  }
  if (uri) throw new Unsupported(EVENTING, "a subscriber with both a ref and a URI");
  const missing = (["apiVersion", "kind", "name"] as const).find((field) => !ref[field]);
  if (missing) refuse("missing field(s)", `spec.subscriber.ref.${missing}`);
  ref.namespace ||= metadata.namespace;
}
