"""How column and candidate names are spelled, and which columns have a fixed meaning."""

import re
import unicodedata
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import lru_cache


def _words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


# In their loose form, best first.
CANDIDATE = _words("candidate candidatename candidateid harness runid artifactid name 候选 名称 姓名")
HARNESS = _words("agent submission folder path tree project")
WEAK_CANDIDATE = HARNESS + _words("buildid id build run")
MODEL = _words("model modelname 模型")
GROUP = MODEL + _words("buildertag group builder")
DIGEST = _words("artifactdigest artifacthash")
PASS_RATE = _words("passrate passratepct passratepercent passpct passpercent passpercentage pctpassed 通过率 通过率pct")
OTHER_RATE = _words("successrate successratepct accuracy accuracypct score scorepct rate resolverate 得分 分数")
PASSED = _words("passed passes npassed numpassed passedcount passcount testspassed casespassed pass 通过 通过数")
TOTAL = _words("total ntotal numtotal totalcount totaltests totalcases teststotal casestotal tests cases 总数")
FAILED = _words("failed failures fails nfailed numfailed failedcount testsfailed casesfailed fail 失败数")
OTHER_COUNT = _words("skipped inconclusive errored vacuous scored")
CASE = _words("case caseid casename scenarioid scenario check checkid test testid testname testcase 用例")
VERDICT = _words("outcome result verdict status passed pass success 结果")
APPLICABILITY = _words("applicability")
DEFINITION = _words("definitiondigest")
CATEGORY = _words("category family suite 类别")
TASK = _words("task taskid 任务")
ROLE = _words("role")
GATES = _words("gates gate controls control")
BUILT = _words("built builds buildok buildsuccess buildsucceeded buildpassed compiled")
STRATEGY = _words("contextstrategy")
ABOUT = _words("benchmark benchmarkversion dataset environment evalmodel testmodel")
VALID = _words("valid isvalid")
STANDING = VALID + _words("rank ranking place")

OF_A_CASE = (TASK, CATEGORY, ROLE, GATES, APPLICABILITY, DEFINITION)
HEADERS = frozenset(
    CANDIDATE + GROUP + DIGEST + PASS_RATE + OTHER_RATE + PASSED + TOTAL + CASE + VERDICT + ROLE + GATES
)
_INVISIBLE = re.compile("[\x00\u200b\ufeff]|\x1b\\[[0-9;]*m")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])")


def encodable(text: str) -> str:
    """Spells out the bytes of a file name that is not UTF-8, which JSON could not hold."""
    return text.encode(errors="backslashreplace").decode()


@lru_cache(maxsize=4096)
def clean(text: str) -> str:
    """A name or cell without the differences that nobody can see."""
    text = " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", encodable(text))).split())
    return text[1:] if text[:2] in ("'=", "'+", "'-", "'@") else text  # Our own CSV guards formulas so.


@lru_cache(maxsize=4096)
def column_key(header: str) -> str:
    """`Code Lines`, `codeLines` and `CODE_LINES` are all `code_lines`."""
    text = re.sub(r"\s*[(\[]?%[)\]]?$", " pct", clean(unicodedata.normalize("NFKC", header)))
    return "_".join(_CAMEL_HUMP.sub(" ", text).lower().split())


@lru_cache(maxsize=4096)
def loose(header: str) -> str:
    return re.sub(r"[\W_]+", "", column_key(header))


def find(keys: Iterable[str], spellings: Iterable[str]) -> str | None:
    """The key with the best of these loose spellings."""
    by_spelling = {loose(key): key for key in reversed(list(keys))}
    return next((by_spelling[spelling] for spelling in spellings if spelling in by_spelling), None)


def find_named(keys: Iterable[str], name: str | None) -> str | None:
    """The key that a flag's value names."""
    if not name:
        return None
    keys = list(keys)
    exact = next((key for key in (name, column_key(name)) if key in keys), None)
    return exact or find(keys, filter(None, [loose(name)]))


def split(listed: str | None) -> list[str]:
    return listed.split(",") if listed else []


def matching(keys: list[str], pattern: str) -> list[str]:
    """The keys that a name or a glob selects."""
    exact = find_named(keys, pattern) if pattern in keys or not set(pattern) & set("*?") else None
    return [exact] if exact else [key for key in keys if fnmatchcase(key, pattern.lower())]
