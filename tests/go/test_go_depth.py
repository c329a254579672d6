"""The language-neutral analyses, on Go's own idioms."""

AGENT = r"""
    package main

    import ("bufio"; "errors"; "os"; "os/exec"; "strings")

    type Tool struct {
        Name     string
        ReadOnly bool
        Run      func(args map[string]string) error
    }
    type ToolCall struct {
        Name  string
        Input map[string]string
    }

    func approve(t Tool) error {
        if t.ReadOnly || os.Getenv("MODE") == "auto" {
            return nil
        }
        line, err := bufio.NewReader(os.Stdin).ReadString('\n')
        if err != nil {
            return err
        }
        if strings.TrimSpace(line) != "y" {
            return errors.New("permission denied")
        }
        return nil
    }

    func bash(args map[string]string) error { return exec.Command("sh", "-c", args["command"]).Run() }
    func tidy(args map[string]string) error { return os.Remove(args["path"]) }

    var tools = map[string]Tool{
        "bash": {Name: "bash", ReadOnly: false, Run: bash},
        "tidy": {Name: "tidy", ReadOnly: true, Run: tidy},
    }

    func dispatch(call ToolCall) error {
        t, ok := tools[call.Name]
        if !ok {
            return errors.New("unknown tool")
        }
        if err := approve(t); err != nil {
            return err
        }
        return t.Run(call.Input)
    }

    func turn(reply Reply) {
        for _, call := range reply.ToolCalls {
            dispatch(call)
        }
    }
"""


def test_a_returned_error_is_a_refusal(scan):
    assert {tool.name: tool.verdict for tool in scan({"main.go": AGENT}).tools} == {"bash": "gated", "tidy": "ungated"}


def test_a_dropped_error_is_none(scan):
    ignoring = AGENT.replace("approve(t); err != nil {\n            return err", "approve(t); err != nil {")
    assert {tool.verdict for tool in scan({"main.go": ignoring}).tools} == {"ungated"}


def test_lint_rules(scan):
    source = """
        package a
        import ("path/filepath"; "strings")
        type Tool interface{ Run() error }
        func Inside(root, path string) bool { abs, _ := filepath.Abs(path); return strings.HasPrefix(abs, root) }
        func Later() { panic("not implemented") }
        func Quiet() { defer func() { if r := recover(); r != nil {} }(); Later() }
    """
    found = sorted((finding.line, finding.rule) for finding in scan({"a.go": source}).findings)
    assert found == [(4, "weak-path-check"), (5, "stub"), (6, "swallowed-error")]
