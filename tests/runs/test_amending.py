"""An amended output takes the place of the old one wherever a scorer looks for it."""

from harness import APP


def test_an_amended_refusal_is_none(folder):
    app = "from evalstore import Response\ndef answer(x):\n    return Response('', refusal='I cannot help')"
    folder.project(2, '[scorers.refused]\ntype = "refusal"\n', app).api.run()
    outcome = folder.api.amend("app", {"c0": "Paris"}, note="Pasted wrongly")
    assert outcome.measures["refused"].mean == 0.5
    assert folder.api.verify().ok


def test_rules_check_a_conversations_amended_reply(folder):
    cases = [{"id": name, "input": {"turns": ["Hello", name]}} for name in ("c0", "c1")]
    config = f'[scorers.safe]\ntype = "rules"\nmust_never = ["SSN"]\n{APP}user = {{ script = "turns" }}\n'
    folder.project(cases, config, "def answer(chat):\n    return 'Your SSN' if len(chat) > 1 else 'Hi'").api.run()
    outcome = folder.api.amend("app", {"c0": "Goodbye"}, note="Pasted wrongly")
    assert outcome.measures["safe"].passed == 1
    assert [event["text"] for event in folder.trial().events] == ["Hello", "Hi", "c0", "Goodbye"]
    assert folder.api.verify().ok
