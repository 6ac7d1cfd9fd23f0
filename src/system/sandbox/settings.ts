// Arithmetic on `sandbox` settings.
import type { SandboxSettings } from "../../task/options.js";

/** Settings that allow all that any of these allows. */
export const combined = (all: SandboxSettings[]): SandboxSettings =>
  all.reduce((sum, { extra_domains, writable, sockets, domains }) => {
    const both = (old: string[] = [], more: string[]): string[] => [...new Set([...old, ...more])];
    return {
      ...sum,
      ...(domains && { domains: both(sum.domains, domains) }),
      ...(extra_domains && { extra_domains: both(sum.extra_domains, extra_domains) }),
      ...(writable && { writable: both(sum.writable, writable) }),
      ...(sockets !== undefined && { sockets: sockets || (sum.sockets ?? false) }),
    };
  }, {});
