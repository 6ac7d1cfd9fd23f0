export const PRELOAD_FILE = "preload.cjs";
/** Holds a `Preload`, as JSON. */
export const PRELOAD_VARIABLE = "CLAUDE_ORCHESTRATOR_PRELOAD";

export interface Preload {
  /** For each closed settings file, its copy without credentials. */
  copies: Record<string, string>;
  lacksSockets: boolean;
}
