// Each Node program in the sandbox loads this first. It only keeps tools working, and guards nothing.
import { readCopiesInstead } from "./copies.js";
import { socketsOverLoopback } from "./sockets.js";
import { PRELOAD_VARIABLE, type Preload } from "./variable.js";

const { copies = {}, lacksSockets } = JSON.parse(process.env[PRELOAD_VARIABLE] ?? "{}") as Partial<Preload>;
readCopiesInstead(copies);
if (lacksSockets) socketsOverLoopback();
