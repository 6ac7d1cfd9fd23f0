#!/usr/bin/env node
// Each loads only what it uses: an editor starts the first two all day, and they should start as fast as Node does.
const command = process.argv.slice(2).join(" ");
if (command === "") (await import("./daemon/relay.js")).relayStdio();
else if (process.argv[2] === "cursor-hook") await (await import("./cursor/hook.js")).hook(process.argv[3]);
else if (command === "daemon serve") await (await import("./daemon/boot.js")).boot();
else if (command.startsWith("daemon sweep "))
  await (await import("./daemon/boot.js")).sweep(process.argv[4] ?? "");
else if (command.startsWith("daemon confine "))
  await (await import("./system/confine.js")).confine(process.argv[4] ?? "");
else await (await import("./cli/main.js")).main();
