import { basename } from "node:path";

// What a shell command writes cannot be known for certain. These programs are the usual ways to change or enter
// a folder.
const WRITERS = /^(cd|pushd|rm|rmdir|mv|touch|mkdir|tee|chmod|truncate|patch|unlink)$/;
const CMDLETS = /^((Set|Add|Clear)-Content|Out-File|(New|Remove|Move|Rename)-Item|(Set|Push)-Location)$/i;
const WRITES_LAST = /^(cp|ln|rsync|install|Copy-Item)$/;
const GIT_READERS = /^(status|log|diff|show|ls-files|grep|blame|rev-parse)$/;
const BEFORE_PROGRAM = /^(\w+=.*|[!{]|if|then|elif|else|do|while|until|time|env|command|exec|sudo)$/s;

// A comment, a redirection, a word, or the end of a command.
const TOKEN = /#[^\n]*|[\d&]?(?:>[>|&]?|<+&?)|(?:"[^"]*"|'[^']*'|\\.|[^\s;&|<>()"'\\])+|[;&|\n()]/gs;
const HERE_DOCUMENT = /(?<!<)<<-?[ \t]*["'\\]?(\w+)/;

/** Removes here-documents, whose text is input and not commands. */
function withoutHereDocuments(script: string): string {
  const lines = script.split("\n");
  for (let at = 0; at < lines.length; at++) {
    const mark = HERE_DOCUMENT.exec(lines[at] ?? "")?.[1];
    const end = mark ? lines.findIndex((line, index) => index > at && line.trim() === mark) : -1;
    if (end > at) lines.splice(at + 1, end - at);
  }
  return lines.join("\n");
}

function writtenArguments(words: string[]): string[] {
  const [file = "", ...args] = words.slice(words.findIndex((word) => !BEFORE_PROGRAM.test(word)));
  const program = basename(file);
  const values = args.map((arg) => arg.replace(/^--[\w-]+=/, ""));
  if (program === "git") {
    const action = args.find(
      (arg, at) => !arg.startsWith("-") && !/^(-[cC]|--git-dir|--work-tree)$/.test(args[at - 1] ?? ""),
    );
    return GIT_READERS.test(action ?? "") ? [] : values;
  }
  if (WRITES_LAST.test(program)) {
    const option = program === "rsync" ? -1 : args.findIndex((arg) => /^(-t$|--target-directory)/.test(arg));
    return option < 0
      ? args.slice(-1)
      : values.slice(args[option]?.includes("=") ? option : option + 1).slice(0, 1);
  }
  const editsInPlace =
    /^(sed|perl)$/.test(program) && args.some((arg) => /^(-[a-zA-Z]*i|--in-place)/.test(arg));
  return WRITERS.test(program) || CMDLETS.test(program) || editsInPlace ? args : [];
}

/** The words of a shell script that name what it writes to. */
export function writtenBy(script: string): string[] {
  const commands: string[][] = [[]];
  const outputs: string[] = [];
  let redirection = "";
  for (const token of withoutHereDocuments(script).match(TOKEN) ?? []) {
    const word = token.replace(/"([^"]*)"|'([^']*)'|\\(.)/gs, "$1$2$3");
    const isRedirection = /^[\d&]?[<>]/.test(token);
    if (/^([;&|\n()]$|#)/.test(token)) commands.push([]);
    else if (redirection.includes(">")) outputs.push(word);
    else if (!redirection && !isRedirection) commands.at(-1)?.push(word);
    redirection = isRedirection ? token : "";
  }
  return [...outputs, ...commands.flatMap(writtenArguments)];
}
