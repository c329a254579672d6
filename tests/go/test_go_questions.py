"""The ways in which a Go program puts a question to its user."""

import pytest

PROGRAM = """
package main
import ("bufio"; "os"; "strings"; "github.com/AlecAivazis/survey/v2"; "github.com/charmbracelet/huh")
type Risk int
const ( Harmless Risk = iota; Local )
type Action struct { Name string; Risk Risk; Run func(string) error }
var tools = map[string]Action{
    "wipe": {Name: "wipe", Risk: Local, Run: func(path string) error { return os.Remove(path) }},
    "tidy": {Name: "tidy", Run: func(path string) error { return os.RemoveAll(path) }},
}
func okay(in *bufio.Reader) (ok bool) {
    ASK
}
func turn(in *bufio.Reader, reply Reply) {
    for _, call := range reply.ToolCalls {
        tool := tools[call.Name]
        if tool.Risk == Harmless || okay(in) {
            tool.Run(call.Arguments)
        }
    }
}
"""


@pytest.mark.parametrize(
    ("ask", "verdict"),
    [
        ("line, err := in.ReadString('\\n'); return err == nil && strings.TrimSpace(line) == \"y\"", "gated"),
        ("survey.AskOne(&survey.Confirm{}, &ok); return ok", "gated"),
        ('huh.NewConfirm().Title("Go?").Value(&ok).Run(); return ok', "gated"),
        ("survey.AskOne(&survey.Confirm{}, &ok); return true", "ungated"),
    ],
)
def test_an_answer_gates_all_but_the_tool_whose_risk_is_left_at_zero(scan, ask, verdict):
    tools = scan({"main.go": PROGRAM.replace("ASK", ask)}).tools
    assert {tool.name: tool.verdict for tool in tools} == {"wipe": verdict, "tidy": "ungated"}
