// Builds the page into the directory of the first argument, or else ../assets.
import { build } from "esbuild";
import { cpSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";

const outdir = process.argv[2] ?? "../assets";

/** The licence of every package that has a file in the bundle. */
function licenses(inputs: string[]): string {
  const folders = new Set(inputs.flatMap((input) => input.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []));
  // This one is inside dagre's own bundle.
  folders.add("node_modules/@dagrejs/graphlib");
  const texts = [...folders].sort().map((folder) => {
    const { name, version } = JSON.parse(readFileSync(`${folder}/package.json`, "utf8")) as { name: string; version: string };
    const file = readdirSync(folder).find((file) => /^licen[cs]e/i.test(file));
    if (!file) throw new Error(`${name} has no licence file`);
    return `== ${name} ${version}\n\n${readFileSync(`${folder}/${file}`, "utf8").replaceAll("\r", "").trim()}\n`;
  });
  return ["Freshet's console includes the following.\n", ...texts].join("\n");
}

mkdirSync(outdir, { recursive: true });
const { metafile } = await build({
  entryPoints: [{ in: "src/main.tsx", out: "console" }, { in: "src/styles/index.css", out: "console" }],
  outdir,
  bundle: true,
  minify: true,
  format: "esm",
  target: ["chrome123", "firefox120", "safari17.5"],
  loader: { ".woff2": "file" },
  assetNames: "[name]",
  legalComments: "none",
  banner: { js: "/* Built from console/web. The licences of its libraries are in licenses.txt. */" },
  metafile: true,
  logLevel: "warning",
});
cpSync("static", outdir, { recursive: true });
writeFileSync(`${outdir}/licenses.txt`, licenses(Object.keys(metafile.inputs)));
