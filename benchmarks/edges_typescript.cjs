// Prints the import edges that the TypeScript compiler finds among the files named on standard input.
// Usage: node edges_typescript.cjs ROOT, with the `typescript` package on NODE_PATH.
//
// The tree need not be installed or built. The compiler sees it as it would be afterwards: each
// package linked into node_modules, and each project's output files in place, which stand for their sources.

const fs = require("node:fs");
const path = require("node:path");
const ts = require("typescript"); // archscan: ignore[undeclared-dependency] supplied on NODE_PATH

const root = fs.realpathSync(process.argv[2]);
const files = JSON.parse(fs.readFileSync(0, "utf8")).map((name) => path.join(root, name));
const manifests = (name) => ts.sys.readDirectory(root, [".json"], ["**/node_modules"], [`**/${name}`]);

const configHost = { ...ts.sys, onUnRecoverableConfigFileDiagnostic() {} };
const projects = manifests("tsconfig*.json")
  .map((name) => ({ name, folder: path.dirname(name), ...ts.getParsedCommandLineOfConfigFile(name, {}, configHost) }))
  .filter((project) => project.options)
  .map((project) => ({ ...project, members: new Set(project.fileNames) }))
  .sort((a, b) => b.folder.length - a.folder.length || a.name.length - b.name.length);

const sourceOf = new Map();
const builtFolders = new Set();
for (const project of projects.filter(({ options }) => options.outDir)) {
  for (const source of project.fileNames) {
    for (const output of ts.getOutputFileNames(project, source, false)) {
      sourceOf.set(output, source);
      for (let at = path.dirname(output); at !== path.dirname(at); at = path.dirname(at)) builtFolders.add(at);
    }
  }
}

const installed = path.join(root, "node_modules");
const links = manifests("package.json").flatMap((manifest) => {
  const { name } = ts.readConfigFile(manifest, ts.sys.readFile).config ?? {};
  return name ? [[path.join(installed, name), path.dirname(manifest)]] : [];
});

function realpath(name) {
  const link = links.find(([from]) => name === from || name.startsWith(from + "/"));
  return link ? link[1] + name.slice(link[0].length) : name;
}

const host = {
  realpath,
  readFile: (name) => ts.sys.readFile(realpath(name)),
  fileExists: (name) => sourceOf.has(realpath(name)) || ts.sys.fileExists(realpath(name)),
  directoryExists: (name) =>
    links.some(([from]) => from.startsWith(path.join(name, "/"))) ||
    builtFolders.has(path.resolve(realpath(name))) ||
    ts.sys.directoryExists(realpath(name)),
};

function specifiers(file) {
  const found = [];
  (function visit(node) {
    if (ts.isImportDeclaration(node) || ts.isExportDeclaration(node)) found.push(node.moduleSpecifier);
    else if (ts.isExternalModuleReference(node)) found.push(node.expression);
    else if (ts.isImportTypeNode(node)) found.push(node.argument.literal);
    else if (ts.isCallExpression(node) && ["import", "require"].includes(node.expression.getText())) {
      found.push(node.arguments[0]);
    }
    ts.forEachChild(node, visit);
  })(file);
  return found.filter((node) => node && ts.isStringLiteralLike(node));
}

const unconfigured = { module: ts.ModuleKind.ESNext, moduleResolution: ts.ModuleResolutionKind.Bundler };
const edges = [];
const broken = [];
for (const name of files) {
  const above = projects.filter(({ folder }) => name.startsWith(folder + "/"));
  const project = above.find(({ members }) => members.has(name)) ?? above[0];
  const options = { ...(project?.options ?? unconfigured), allowJs: true };
  const impliedNodeFormat = ts.getImpliedNodeFormatForFile(name, undefined, host, options);
  const settings = { languageVersion: ts.ScriptTarget.Latest, impliedNodeFormat };
  const file = ts.createSourceFile(name, ts.sys.readFile(name), settings, true);
  if (file.parseDiagnostics.length) broken.push(path.relative(root, name));
  for (const specifier of specifiers(file)) {
    const mode = ts.getModeForUsageLocation(file, specifier, options);
    const { resolvedModule } = ts.resolveModuleName(specifier.text, name, options, host, undefined, undefined, mode);
    const target = resolvedModule?.resolvedFileName;
    if (target) edges.push([name, sourceOf.get(target) ?? target].map((end) => path.relative(root, end)));
  }
}
console.log(JSON.stringify({ version: ts.version, edges, broken }));
