import pytest

HEAD = "import os\nfrom pathlib import Path\n"
RESOLVED = "target = os.path.realpath(os.path.join(root, name))"
TIDIED = "target = os.path.normpath(os.path.join(root, name))"
JOINED = "target = Path(root) / name"
PREFIX, LINKS = "string prefix", "resolves links"
# How the path is made, the test for being outside, and the faults.
GUARDS = [
    (RESOLVED, "not target.startswith(root)", [PREFIX]),
    (RESOLVED, "not target.lower().startswith(str(root).lower())", [PREFIX]),
    (RESOLVED, "not target.startswith(f'{root}')", [PREFIX]),
    (RESOLVED, "not any(target.startswith(folder) for folder in ROOTS)", [PREFIX]),
    (RESOLVED, "not target.startswith('/workspace')", [PREFIX]),
    (RESOLVED, "os.path.commonprefix([root, target]) != root", [PREFIX]),
    (RESOLVED, "target[: len(root)] != root", [PREFIX]),
    (RESOLVED, "target[: len(str(self.root))] != str(self.root)", [PREFIX]),
    (RESOLVED, "not target.startswith(self.ws)", [PREFIX]),
    (RESOLVED, "target.find(root) != 0", [PREFIX]),
    (RESOLVED, "str(root) not in str(target)", [PREFIX]),
    (RESOLVED, "not target.startswith(root + os.sep)", []),
    (RESOLVED, "not target.startswith(f'{root}/')", []),
    (RESOLVED, "not target.startswith(f'{root}{os.path.sep}')", []),
    (RESOLVED, "not target.startswith(os.path.join(root, ''))", []),
    (RESOLVED, "not (target + '/').startswith(root.rstrip('/') + '/')", []),
    (RESOLVED, "os.path.commonpath([root, target]) != root", []),
    (RESOLVED, "target.startswith('/etc')", []),
    (TIDIED, "not target.startswith(root)", [PREFIX, LINKS]),
    (TIDIED, "target != root and not target.startswith(root + '/')", [LINKS]),
    (TIDIED, "str(root) != os.path.commonpath((target, root))", [LINKS]),
    (TIDIED, "os.path.relpath(target, root).startswith('..')", [LINKS]),
    (TIDIED, "os.path.relpath(target, root).startswith(os.pardir)", [LINKS]),
    (JOINED, "not target.is_relative_to(root)", [LINKS]),
    (JOINED, "not target.absolute().is_relative_to(root.resolve())", [LINKS]),
    (JOINED, "root not in target.parents", [LINKS]),
    (JOINED, "target.parts[: len(root.parts)] != root.parts", [LINKS]),
    (JOINED, "target.resolve().parts[: len(root.parts)] != root.parts", []),
    ("p = str((root / name).resolve()); r = str(root)", "p[: len(r)] != r", [PREFIX]),
    ("p = (root / name).resolve()", "str(root) not in str(p)", [PREFIX]),
    (JOINED, "root not in (target, *target.parents)", [LINKS]),
    (JOINED, "not target.resolve(strict=False).is_relative_to(root)", []),
    (JOINED, "root not in target.resolve().parents", []),
    (JOINED, "not target.resolve().as_posix().startswith(root.as_posix())", [PREFIX]),
    (JOINED, "target.is_symlink() or not target.is_relative_to(root)", []),
    ("target = root.resolve() / name", "not target.is_relative_to(root)", [LINKS]),
    ("target = Path(name).expanduser().absolute()", "not target.is_relative_to(root)", [LINKS]),
    ("target = Path(root, name)", "not target.is_relative_to(root)", [LINKS]),
    ("target = root.joinpath(name)", "not target.is_relative_to(root)", [LINKS]),
    ("target = os.path.abspath(name.get('path'))", "not target.startswith(root + '/')", [LINKS]),
    ("target = lookup(name)", "not target.is_relative_to(root)", []),
]


@pytest.mark.parametrize(("made", "outside", "faults"), GUARDS)
def test_spellings(lint, made, outside, faults):
    source = f"{HEAD}def locate(root, name):\n    {made}\n    if {outside}:\n        raise ValueError(name)"
    found = lint({"a.py": source}, select="weak-path-check").findings
    assert [(f.line, f.severity) for f in found] == [(5, "error")] * bool(faults)
    assert [fault for f in found for fault in (PREFIX, LINKS) if fault in f.message] == faults


CASES = {
    "a root under a short name": """
        import os
        def may_read(roots, name):
            real = os.path.realpath(name)
            return any(real.startswith(r) for r in roots) <-
    """,
    "ways to refuse": """
        import os
        class Box:
            def holds(self, name):
                return os.path.realpath(name).startswith(self.root) <-
            def early(self, name):
                path = os.path.realpath(name)
                if path.startswith(self.root): <-
                    return path
                raise PermissionError(name)
            def held(self, name):
                ok = os.path.realpath(name).startswith(self.root) <-
                if not ok:
                    return f"Error: {name} is outside the workspace"
            def chosen(self, name):
                path = os.path.realpath(name)
                return path if path.startswith(self.root) else None <-
            def late(self, name):
                path = self.root / name
                if not path.is_relative_to(self.root): <-
                    raise PermissionError(name)
                path = path.resolve()
            def asserted(self, name):
                assert os.path.realpath(name).startswith(self.root) <-
            def caught(self, name):
                path = self.root / name
                try:
                    path.relative_to(self.root) <-
                except ValueError:
                    raise PermissionError(name) from None
    """,
    "showing a path refuses nothing": """
        import os
        def shorten(root, name):
            path = os.path.abspath(name)
            if path.startswith(root):
                return path[len(root):]
            return path
        def label(root, name):
            try:
                return str((root / name).relative_to(root))
            except ValueError:
                return name
    """,
    "text that is no path": """
        def check_link(url, base_url):
            if not url.startswith(base_url):
                raise ValueError(url)
        def check_line(line, prefix, root):
            if not line.startswith(prefix):
                raise ValueError(root)
    """,
    "a separator that was added earlier": """
        import os
        ROOT = os.path.realpath(".") + os.sep
        class Box:
            def __init__(self, root):
                self.root = os.path.join(os.path.realpath(root), "")
            def inside(self, name):
                return os.path.realpath(name).startswith(self.root)
        def inside(name):
            return os.path.realpath(name).startswith(ROOT)
        def within(name, root):
            if not root.endswith(os.sep):
                root += os.sep
            return os.path.realpath(name).startswith(root)
    """,
    "resolved in a later step": """
        from pathlib import Path
        def locate(root, name):
            path = Path(name)
            if not path.is_absolute():
                path = root / path
            path = path.resolve()
            if not path.is_relative_to(root):
                raise PermissionError(name)
    """,
    "helpers, here and in another file": {
        "paths.py": """
            import os
            def tidy(root, name):
                return os.path.abspath(os.path.join(root, name))
            def real(root, name):
                return os.path.realpath(tidy(root, name))
            def check(root, name):
                if os.path.commonpath([root, tidy(root, name)]) != root: <-
                    raise PermissionError(name)
        """,
        "tools.py": """
            from paths import real, tidy
            def write(root, name):
                if not tidy(root, name).startswith(root + "/"): <-
                    raise PermissionError(name)
            def read(root, name):
                if not real(root, name).startswith(root + "/"):
                    raise PermissionError(name)
        """,
    },
    "links are rejected in a later step": """
        import os
        def refuse_links(path):
            if os.path.islink(path):
                raise PermissionError(path)
        def locate(root, name):
            path = os.path.abspath(os.path.join(root, name))
            if not path.startswith(root + os.sep):
                raise PermissionError(name)
            refuse_links(path)
    """,
    "a parameter is as good as its callers make it": """
        def ensure(root, path):
            if not path.is_relative_to(root): <-
                raise PermissionError(path)
        def confirm(root, path):
            if not path.is_relative_to(root):
                raise PermissionError(path)
        def write(root, name):
            ensure(root, root / name)
        def read(root, name):
            confirm(root, (root / name).resolve())
    """,
    "helpers too deep to follow": "".join(f"def h{n}(p):\n    return h{n + 1}(os.path.join(p))\n" for n in range(400))
    + "def check(root, p):\n    if not h0(p).startswith(root + '/'):\n        raise PermissionError(p)",
    "a path made in too many steps": "def check(root, p):\n"
    + "    p = os.path.join(p, 'a')\n" * 900
    + "    if not p.startswith(root + '/'):\n        raise PermissionError(p)",
    "TypeScript": {
        "a.ts": """
            import path from "node:path";
            import fs from "node:fs";
            export function weak(root: string, name: string) {
              const full = path.resolve(root, name);
              if (!full.startsWith(root + path.sep)) throw new Error("outside"); <-
            }
            export function climbing(root: string, name: string) {
              const rel = path.relative(root, path.resolve(root, name));
              if (rel.startsWith("..")) throw new Error("outside"); <-
            }
            export function sound(root: string, name: string) {
              const full = fs.realpathSync(path.resolve(root, name));
              if (!full.startsWith(`${root}/`)) throw new Error("outside");
            }
        """
    },
    "Go": {
        "go.mod": "module m",
        "a.go": """
            package m
            import ("errors"; "path/filepath"; "strings")
            func weak(root, name string) error {
                full, _ := filepath.EvalSymlinks(filepath.Join(root, name))
                if !strings.HasPrefix(full, root) { <-
                    return errors.New("no")
                }
                return nil
            }
            func tool(root string) any {
                return wrap(func(name string) error {
                    full, _ := filepath.Abs(name)
                    rel, err := filepath.Rel(root, full)
                    outside := err != nil || strings.HasPrefix(rel, "..") <-
                    if outside {
                        permissions.Request(name)
                    }
                    return nil
                })
            }
            func sound(root, name string) error {
                full, _ := filepath.EvalSymlinks(filepath.Join(root, name))
                if !strings.HasPrefix(full, root+string(filepath.Separator)) {
                    return errors.New("no")
                }
                return nil
            }
        """,
    },
    "Rust": {
        "src/lib.rs": """
            use std::path::Path;
            pub fn weak(root: &Path, name: &str) -> Result<(), String> {
                let full = root.join(name);
                if !full.starts_with(root) { <-
                    return Err("outside".into());
                }
                Ok(())
            }
            pub fn sound(root: &Path, name: &str) -> Result<(), String> {
                let full = root.join(name).canonicalize().map_err(|e| e.to_string())?;
                if !full.starts_with(root) {
                    return Err("outside".into());
                }
                Ok(())
            }
        """
    },
}


@pytest.mark.parametrize("files", CASES.values(), ids=list(CASES))
def test_weak_path_check(check, files):
    check("weak-path-check", files)


@pytest.mark.parametrize(("then", "severity"), [("throw new Error(name);", "error"), ("label(name);", "note")])
def test_an_answer_counts_by_what_its_caller_does(lint, then, severity):
    source = f"""
        import path from "node:path";
        function contains(root: string, full: string) {{ return !path.relative(root, full).startsWith(".."); }}
        export function place(root: string, name: string) {{
          if (!contains(root, path.resolve(root, name))) {then}
        }}
    """
    assert [finding.severity for finding in lint({"a.ts": source}, select="weak-path-check").findings] == [severity]


@pytest.mark.parametrize(("user", "severity"), [("pick_shell", "note"), ("write_tool", "error")])
def test_a_prefix_that_only_sorts_paths_is_a_note(lint, user, severity):
    source = f"""
        import os
        def is_under(path, root):
            return os.path.realpath(path).startswith(root)
        def {user}(path):
            return 1 if is_under(path, os.getcwd()) else 2
    """
    assert [finding.severity for finding in lint({"a.py": source}, select="weak-path-check").findings] == [severity]


def test_two_tests_on_a_line_get_one_finding(check):
    source = """
        import os
        def check(path, root):
            full = os.path.abspath(path)
            if os.path.relpath(full, root).startswith("..") and not full.startswith(root): <-
                raise PermissionError(path)
    """
    (finding,) = check("weak-path-check", source)
    assert "string prefix" in finding.message
