"""The language-neutral analyses, on Rust's own idioms."""

AGENT = r"""
    enum Decision { Allow, Ask }

    fn decide(name: &str) -> Decision {
        if matches!(name, "read_file" | "delete_file") { Decision::Allow } else { Decision::Ask }
    }

    fn confirm() -> bool {
        let mut line = String::new();
        std::io::stdin().read_line(&mut line).unwrap();
        line.trim() == "y"
    }

    fn execute(name: &str, input: &Value) -> Result<()> {
        match decide(name) {
            Decision::Ask if !confirm() => bail!("refused"),
            _ => {}
        }
        let path = input["path"].as_str().unwrap();
        match name {
            "read_file" => println!("{}", std::fs::read_to_string(path)?),
            "write_file" => std::fs::write(path, "text")?,
            "delete_file" => std::fs::remove_file(path)?,
            other => bail!("unknown tool {other}"),
        }
        Ok(())
    }

    fn turn(reply: Value) {
        for call in reply["tool_calls"].as_array().unwrap() {
            execute(call["name"].as_str().unwrap(), &call["input"]);
        }
    }
"""


def test_gates(scan):
    verdicts = {tool.name: tool.verdict for tool in scan({"main.rs": AGENT}).tools}
    assert verdicts == {"read_file": "no-effect", "write_file": "gated", "delete_file": "ungated"}


def test_lint_rules(scan):
    source = """
        mod gone;
        pub trait Tool { fn run(&self); }
        pub fn inside(root: &str, path: &Path) -> bool { path.to_string_lossy().starts_with(root) }
        pub fn is_inside(root: &Path, path: &Path) -> bool { path.canonicalize().unwrap().starts_with(root) }
        pub fn later() -> u8 { todo!() }
    """
    found = sorted((finding.line, finding.rule) for finding in scan({"lib.rs": source}).findings)
    assert found == [(1, "unresolved-import"), (3, "weak-path-check"), (5, "stub")]


def test_a_cycle_is_shown_but_is_no_finding(scan):
    result = scan({"lib.rs": "mod a;\nmod b;", "a.rs": "use crate::b::B;", "b.rs": "use crate::a::A;"})
    assert (result.cycles, result.findings) == ((("a.rs", "b.rs"),), ())


def test_a_question_mark_carries_a_refusal(scan):
    checked = AGENT.replace('Decision::Ask if !confirm() => bail!("refused")', "Decision::Ask => approve()?")
    checked += '    fn approve() -> Result<()> { if confirm() { Ok(()) } else { bail!("refused") } }'
    for source, expected in ((checked, "gated"), (checked.replace("approve()?", "drop(approve())"), "ungated")):
        assert {tool.name: tool.verdict for tool in scan({"main.rs": source}).tools}["write_file"] == expected
