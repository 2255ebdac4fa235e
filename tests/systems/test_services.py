from urllib.parse import parse_qs, urlsplit

import pytest

from evalstore import InputError, RunStopped
from harness import EXACT
from server import failure

TEXT = 'a "b" & c=d/../#é {{ x }} ${HOME}\n'


@pytest.fixture
def service(folder, server):
    def make(settings="", path="", cases=None):
        cases = cases or [{"id": "c0", "input": {"q": TEXT, "n": 2}, "expected": "yes"}]
        return folder.project(cases, f'{EXACT}[systems.app]\nhttp = "{server.url}{path}"\n{settings}')

    return make


@pytest.mark.parametrize(
    ("body", "sent"),
    [
        ("", {"input": {"q": TEXT, "n": 2}}),
        ('body = "{{ input }}"', {"q": TEXT, "n": 2}),
        (
            'body = { ask = ["Q: {{ q }}"], n = "{{ n }}", fixed = true }',
            {"ask": [f"Q: {TEXT}"], "n": 2, "fixed": True},
        ),
        ("""body = '{"ask": "{{ q }}", "try": "{{ trial }}"}'""", {"ask": TEXT, "try": 1}),
    ],
)
def test_the_body_is_a_template_that_no_text_breaks_out_of(service, server, body, sent):
    server.script = lambda request: {"data": [{"text": "yes"}]}
    assert service(f'output = "data[0].text"\n{body}').api.run().measures["correct"].mean == 1
    assert server.requests[0].body == sent


def test_a_query_is_escaped_and_plain_text_is_the_output(service, server):
    server.script = lambda request: (200, "sí".encode("latin-1"), {"content-type": "text/plain; charset=latin-1"})
    folder = service('method = "GET"', "/ask?q={{ q }}&fixed=1")
    folder.api.run()
    assert parse_qs(urlsplit(server.requests[0].path).query) == {"q": [TEXT], "fixed": ["1"]}
    assert folder.trial().output == "sí"


def test_it_is_retried_and_stopped_like_a_model(service, server):
    server.first(failure(503, headers={"retry-after-ms": 1}), "yes", failure(401))
    folder = service()
    folder.api.run()
    assert folder.trial().attempts == 2
    with pytest.raises(RunStopped, match="401"):
        folder.api.run()


def test_a_wrong_output_path_stops_the_run_early(service, server):
    server.script = lambda request: {"text": "yes"}
    with pytest.raises(RunStopped, match=r'nothing at answer: {"text": "yes"}'):
        service('output = "answer"', cases=500).api.run()
    assert len(server.requests) < 250


def test_one_case_carries_no_cookie_to_the_next(service, server):
    server.script = lambda request: (200, "yes", {"set-cookie": "session=1"})
    service("concurrency = 1", cases=2).api.run()
    assert "cookie" not in server.requests[1].headers


@pytest.mark.parametrize(
    ("settings", "path", "message"),
    [
        ('body = { q = "fixed" }', "", "uses the input"),
        ("", "{{ q }}", "cannot choose the host"),
        ("body = '{'", "", "JSON"),
    ],
)
def test_bad_settings(service, settings, path, message):
    with pytest.raises(InputError, match=message):
        service(settings, path).api.dry_run()
