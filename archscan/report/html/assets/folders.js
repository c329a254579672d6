"use strict";
// The modules as a tree of folders. A leaf has `module`; a folder has `children`.

/** `regroup` may replace a folder's children, to gather some of them under new folders. */
function folderTree(regroup = (children) => children) {
  const top = { name: "", folders: new Map(), files: [] };
  for (const module of modules) {
    const parts = module.path.split("/");
    const name = parts.pop();
    let folder = top;
    for (const part of parts) {
      if (!folder.folders.has(part)) folder.folders.set(part, { name: `${part}/`, folders: new Map(), files: [] });
      folder = folder.folders.get(part);
    }
    folder.files.push({ name, module, members: [module], loc: module.loc });
  }
  const root = finishFolder(top, regroup);
  root.name ||= scan.name;
  return root;
}

/** A folder that holds only one folder merges with it, as in `src/agent/`. */
function finishFolder({ name, folders, files }, regroup) {
  const inner = [...folders.values()];
  if (inner.length === 1 && !files.length) return finishFolder({ ...inner[0], name: name + inner[0].name }, regroup);
  return makeFolder(name, regroup([...inner.map((folder) => finishFolder(folder, regroup)), ...files]));
}

function makeFolder(name, children) {
  const members = children.flatMap((child) => child.members);
  const folder = { name, children, members, loc: total(members, (module) => module.loc) };
  for (const child of children) child.parent = folder;
  return folder;
}

/** From the root down to the node itself. */
const lineage = (node) => (node.parent ? [...lineage(node.parent), node] : [node]);
const descendants = (node) => [node, ...(node.children ?? []).flatMap(descendants)];
