// The `sandbox` key of config.json and of a project file.
import * as z from "zod";

const MAX_ENTRIES = 200;
const hosts = z
  .array(
    z
      .string()
      .regex(
        /^(\*\.[\w-]+\.)?[\w-]+(\.[\w-]+)*(:\d{1,5})?$/,
        "is not a host such as example.com, *.example.com or example.com:8080",
      ),
  )
  .max(MAX_ENTRIES);
export const sandboxSettings = z
  .strictObject({
    domains: hosts.describe("Hosts that a sandboxed task reaches, in place of the common package registries"),
    extra_domains: hosts.describe("Hosts that it reaches besides those"),
    writable: z
      .array(
        z
          .string()
          .max(4096)
          .refine(
            (path) =>
              /^~?\/[^*?[\]]*[^*?[\]/.][^*?[\]]*$/.test(path) &&
              !path.split("/").includes("..") &&
              !path.includes("\0"),
            "is not a folder such as /srv/cache or ~/.cache/tool, with no wildcard",
          ),
      )
      .max(MAX_ENTRIES)
      .describe("Folders that it may write besides its own"),
    sockets: z
      .boolean()
      .describe(
        "On Linux, allow Unix sockets, also those of your own services. Node programs do not need it. Default false",
      ),
  })
  .partial();
export type SandboxSettings = z.infer<typeof sandboxSettings>;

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
