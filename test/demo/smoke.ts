// npm run smoke: one paid round trip on the user's own account.
import { randomUUID } from "node:crypto";
import { build } from "../support/programs.js";
import { liveWorld } from "./account.js";

console.log("One small task on your own Claude account, capped at $0.25.");
if (!process.env.TEST_NO_BUILD) build();
const world = await liveWorld();
try {
  const word = randomUUID();
  world.write("word.txt", word);
  const agent = await world.connect();
  const result = await agent.run("Reply with the contents of word.txt and nothing else.", {
    allowed_tools: ["Read"],
    max_budget_usd: 0.25,
    timeout_seconds: 180,
  });
  const isRight = result.status === "completed" && result.result?.includes(word);
  console.log(
    `${JSON.stringify(result, null, 2)}\n${isRight ? "The round trip works." : "The round trip failed."}`,
  );
  process.exitCode = isRight ? 0 : 1;
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
} finally {
  await world.destroy();
}
