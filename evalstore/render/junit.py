"""A gate as JUnit XML: a test for each rule, and one for each blocker."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from evalstore.gate.verdict import Gate
from evalstore.text import printable


def gate_junit(gate: Gate) -> bytes:
    """An inconclusive rule is an error, so that no tool shows it as passed."""
    suites = Element("testsuites")
    suite = SubElement(suites, "testsuite", name=f"evalstore gate {gate.candidate}")

    def add(stage: str, name: str, result: str | None, message: str, text: str = "") -> None:
        case = SubElement(suite, "testcase", classname=f"evalstore.{stage}", name=_allowed(name), time="0")
        if result:
            SubElement(case, result, message=_allowed(message)).text = _allowed(text or message)
        else:
            SubElement(case, "system-out").text = _allowed(message)

    for ruling in gate.rules:
        result = {"ship": None, "do-not-ship": "failure", "inconclusive": "error"}[ruling.verdict]
        add(
            ruling.stage,
            ruling.rule,
            result,
            ruling.finding,
            "\n".join([ruling.finding, " ".join(ruling.cases), *ruling.settle]),
        )
    for blocker in (*gate.blockers, *gate.waived):
        add(
            "cases",
            f"{blocker.case}: {blocker.rule}",
            "skipped" if blocker.waived else "failure",
            blocker.waived or blocker.evidence,
        )
    for element in (suites, suite):
        for name, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
            element.set(name, str(sum(1 for _ in suite.iter(tag))))
    indent(suites)
    xml: bytes = tostring(suites, "utf-8", xml_declaration=True)
    return xml + b"\n"


def _allowed(text: str) -> str:
    """XML has no way to write a control character."""
    return printable(text).replace("\ufffe", "\\ufffe").replace("\uffff", "\\uffff")
