import { expect } from "chai";
import { globList, globMatcher, searchRoots, unmatchedGlobs } from "../../src/system/globs.js";

describe("a glob", () => {
  for (const [glob, matched, unmatched] of [
    ["*.js", ["a.js", ".a.js", "src/a.js", "a.js/b"], ["a.jsx", "ajs"]],
    ["src/*.js", ["src/a.js"], ["src/a/b.js", "lib/src/a.js"]],
    ["/a.js", ["a.js"], ["src/a.js"]],
    ["src/**/a.js", ["src/a.js", "src/b/c/a.js"], ["src/ba.js", "a.js"]],
    ["src/**", ["src", "src/a", "src/a/b"], ["srcs/a"]],
    [".", ["a", "a/b"], []],
    ["a?c", ["abc", "a中c", "a🎉c"], ["ac", "a/c"]],
    ["*.{js,ts{,x}}", ["a.js", "a.ts", "a.tsx"], ["a.jsx"]],
    ["{src,lib/*}/a", ["src/a", "lib/b/a"], ["lib/a"]],
    ["v{1..3}", ["v1", "v3"], ["v4"]],
    ["v{8..12}", ["v8", "v10", "v12"], ["v7", "v13"]],
    ["[a-c][!x][[:digit:]]", ["ab1"], ["ax1", "db1", "abc"]],
    ["*.@(js|ts)", ["a.js", "a.ts"], ["a.css"]],
    ["a+(b|c)d", ["abd", "abccd"], ["ad"]],
    ["+(a|+(b)c)*(d)e", ["ae", "bbcabcdde"], ["be", "de"]],
    ["v!(x)+(a)", ["vya", "vxaa"], ["vxa"]],
    ["src/!(*.test).js", ["src/a.js"], ["src/a.test.js"]],
    ["*.test.*", ["a.test.js", "a.test.js/b"], ["a.tests"]],
    ["*?*?*?x", ["abcx", "abcdx"], ["abx"]],
    ["src/*", ["src/a", "src/a/b"], ["src"]],
    ["#a", ["#a", "b/#a"], ["a"]],
    ["a*", ["a\nb", "a\\b"], ["b"]],
    ["app/[id]/*.[jt]s", ["app/[id]/a.ts"], ["app/[id]/a.cs"]],
    ["a/\\[id]/*", ["a/[id]/b"], ["a/i/b"]],
    ["app/(auth)/**", ["app/(auth)/page.tsx"], ["app/(shop)/page.tsx", "app/auth/page.tsx"]],
    ["app/[id]/*", ["app/[id]/page.tsx"], ["app/id/page.tsx"]],
    ["app/[[...slug]]/*", ["app/[[...slug]]/page.tsx"], ["app/slug/page.tsx"]],
    ["app/@modal/(.)photo/**", ["app/@modal/(.)photo/page.tsx"], ["app/modal/photo/page.tsx"]],
    ["{{name}}/*", ["{{name}}/a"], ["other/a"]],
    ["*(1).txt", ["copy (1).txt"], ["copy.txt"]],
    ["a\\*", ["a*"], ["ab"]],
    ["a(b[c{d", ["a(b[c{d"], ["abcd"]],
    ["[z-a]", ["[z-a]"], ["m"]],
  ])
    it(`${glob} matches ${matched.join(", ")}${unmatched.map((path) => `, not ${path}`).join("")}`, () =>
      void expect([...matched, ...unmatched].filter(globMatcher([glob]))).to.eql(matched));

  // A matcher that backtracks, or tries a place twice, would outlast the test's limit.
  for (const [name, glob] of Object.entries({
    "stars and marks": "*?".repeat(12),
    "folder stars": "**/*/".repeat(30),
    choices: "{a,aa}".repeat(6),
    "many stars": "*a".repeat(400),
    "nested repeats": `${"+(".repeat(10)}a${")".repeat(10)}`,
    "a repeated exception": "x/*(*(!(*a*a)))",
    "open brackets": "{([".repeat(300),
  }))
    it(`comes to an end on ${name}`, () =>
      void expect(
        ["a".repeat(200), "a/".repeat(100), `x/${"a".repeat(200)}`].some(globMatcher([`${glob}b`])),
      ).to.equal(false));

  for (const [glob, fault] of [
    [`${"a/".repeat(400)}{1..100}`, "4,000 characters"],
    ["{a,b}".repeat(100), "limit of 100 alternatives"],
    ["@(a)".repeat(11), "limit of 10 groups"],
    ["*(!(*(!(a))))", "more than one !(a)"],
    ["{1..999999999}", "limit of 100 alternatives"],
    ["a".repeat(1001), "limit of 1,000 characters"],
  ])
    it(`${glob.slice(0, 20)} is refused: ${fault}`, () => {
      expect(globList.safeParse([glob]).error.issues[0].message).to.include(fault);
      expect(() => globMatcher([glob])).to.throw(fault);
    });

  it("is named when it matches nothing, unless it is an exception", () =>
    void expect(unmatchedGlobs(["src", "tset/**", "!*.snap"], ["src/a.js", "test/a.js"])).to.eql([
      "tset/**",
    ]));

  it("is searched for below the folders that it spells out", () =>
    void expect(searchRoots(["src/a/*.js", "./app/(auth)/**", "!docs/a", "*.md", "a/b.js"])).to.eql([
      "src/a",
      "app",
      "",
      "a/b.js",
    ]));
});
