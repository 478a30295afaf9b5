export { ScenarioReporter as default } from "./reporter.ts";
