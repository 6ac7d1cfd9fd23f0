import { join } from "node:path";
import { cachedPackage } from "../support/programs.js";

export const PEERS = {
  wrapper: "@steipete/claude-code-mcp@1.10.12",
  sdk: "@anthropic-ai/claude-agent-sdk@0.3.358",
};

export const wrapperScript = () => join(cachedPackage(PEERS.wrapper), ".bin", "claude-code-mcp");

export const sdkModule = () => join(cachedPackage(PEERS.sdk), "@anthropic-ai", "claude-agent-sdk", "sdk.mjs");
