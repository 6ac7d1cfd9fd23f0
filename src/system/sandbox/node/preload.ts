// Each Node program in the sandbox loads this first. It only keeps tools working, and guards nothing.
import { PRELOAD_VARIABLE, readCopiesInstead, socketsOverLoopback, type Preload } from "./patches.js";

const { copies = {}, lacksSockets } = JSON.parse(process.env[PRELOAD_VARIABLE] ?? "{}") as Partial<Preload>;
readCopiesInstead(copies);
if (lacksSockets) socketsOverLoopback();
