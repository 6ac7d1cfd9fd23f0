#!/usr/bin/env node
import { relayStdio } from "./relay/stdio.js";

// Only the relay is imported up front: an editor starts it on every reload, and it should start as fast as Node does.
const command = process.argv.slice(2).join(" ");
if (command === "") relayStdio();
else if (command === "daemon serve") await (await import("./daemon/boot.js")).boot();
else if (command.startsWith("daemon sweep "))
  await (await import("./daemon/boot.js")).sweep(process.argv[4] ?? "");
else if (command.startsWith("daemon confine "))
  await (await import("./sandbox/confine.js")).confine(process.argv[4] ?? "");
else await (await import("./cli/main.js")).main();
