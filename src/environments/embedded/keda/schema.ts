const open = { type: "object", "x-kubernetes-preserve-unknown-fields": true };
const [text, integer] = [{ type: "string" }, { type: "integer", format: "int32" }];

/** What the add-on's CRD demands of an HTTPScaledObject's spec. It has no webhook. */
export const scaledObjectSpec = {
  ...open,
  required: ["scaleTargetRef"],
  properties: {
    hosts: { type: "array", items: text },
    replicas: { type: "object", properties: { min: integer, max: integer } },
    scaledownPeriod: integer,
    scaleTargetRef: {
      type: "object",
      required: ["service"],
      properties: { apiVersion: text, kind: text, name: text, service: text, port: integer, portName: text },
      "x-kubernetes-validations": [
        { rule: "has(self.portName) != has(self.port)", message: "must define either the 'portName' or the 'port'" },
      ],
    },
  },
};
