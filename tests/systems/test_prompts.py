import pytest

from evalstore import Attachment, InputError, Project
from harness import Folder


def sent(model, server, given, file=None, text=None):
    folder = model([{"id": "c0", "input": given, "expected": "x"}], f'prompt = "{file}"' if file else "")
    if file:
        folder.write(file, text)
    folder.api.run()
    return server.requests[-1].body["messages"]


def user(content):
    return {"role": "user", "content": content}


TEXT = "{{x}} {% x %} {x} $x ${HOME} {# <b> #}\r\n\ud835\n"


@pytest.mark.parametrize(
    ("given", "template", "content"),
    [
        (TEXT, None, TEXT),
        (TEXT, "Q: {{ input }}\n", f"Q: {TEXT}"),
        ({"a": [True, None]}, None, '{"a":[true,null]}'),
        ({"items": ["é"], "n": 2}, "{{ input.items }} {{ n }} {{ items | tojson }}", '["é"] 2 ["é"]'),
        ({"choices": ["a", "b"]}, "{% for c in choices %}{{ loop.index }}{{ c }}{% endfor %}", "1a2b"),
    ],
    ids=range(5),
)
def test_a_cases_text_reaches_the_model_unchanged(model, server, given, template, content):
    assert sent(model, server, given, template and "p.md", template) == [user(content)]


def test_a_field_named_input_is_not_silently_taken_for_the_whole(model, server):
    given = {"instruction": "Add one.", "input": "2"}
    with pytest.raises(InputError, match=r"p\.md: {{ input }} could be the whole input"):
        sent(model, server, given, "p.md", "{{ instruction }} {{ input }}")
    assert sent(model, server, given, "p.md", "{{ instruction }} {{ input.input }}") == [user("Add one. 2")]
    assert sent(model, server, given, "p.md", "{{ input }}") == [user('{"input":"2","instruction":"Add one."}')]


def test_an_input_that_is_a_chat_is_sent_as_one(model, server):
    chat = [user("{{ a }}"), {"role": "assistant", "content": "b"}, user("c")]
    assert sent(model, server, chat) == sent(model, server, {"messages": chat}) == chat


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("p.yaml", '- from: input.history\n- {role: user, content: "{{ q }}"}'),
        ("p.toml", '[[messages]]\nfrom = "history"\n[[messages]]\nrole = "user"\ncontent = "{{ q }}"'),
    ],
)
def test_a_file_of_messages_takes_in_a_history(model, server, file, text):
    assert sent(model, server, {"history": [user("{{ q }}")], "q": "Now?"}, file, text) == [
        user("{{ q }}"),
        user("Now?"),
    ]


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("{{ input.q }}", "for the case \"odd\": .*no attribute 'q'"),
        ("{{ input }} {{ expected }}", "'expected' is undefined"),
        ("{{ input.items }}", "no field 'items'"),
        ("{{ input.__class__ }}", "unsafe"),
        ("\n{{ input }", "p.md, line 2"),
        ("{input}", "does not use the input"),
        ("{% include 'other.md' %}{{ input }}", "cannot include"),
    ],
)
def test_a_fault_in_a_template_is_found_before_the_first_call(model, server, template, message):
    cases = [{"id": n, "input": {"q": n}, "expected": "x"} for n in range(20)]
    folder = model([*cases, {"id": "odd", "input": {}, "expected": "x"}], 'prompt = "p.md"')
    folder.write("p.md", template)
    with pytest.raises(InputError, match=message):
        folder.api.run()
    assert server.requests == []


def test_an_attachment_is_an_object_and_counts_in_the_inputs_version(model, server, tmp_path):
    folder = model(1, '[cases]\npath = "c.csv"\nfields = { input = ["q", "image"] }\nattachments = ["image"]')
    folder.write("c.csv", "id,q,Image,expected\nc0,What?,img/a.png,x\n")
    folder.write("img/a.png", b"first")
    first = folder.api.run()
    assert server.requests[0].text[1] == {"type": "image_url", "image_url": {"url": "data:image/png;base64,Zmlyc3Q="}}
    folder.write("img/a.png", b"second")
    assert folder.api.cases().inputs_version != first.info.inputs_version
    assert folder.api.run(reuse="app").info.reused == 0
    folder.api.export("app", tmp_path / "out")
    other = Folder(tmp_path / "other")
    other.api.import_run(tmp_path / "out")
    assert other.api.verify().ok and b"first" in other.stored_bytes() and b"second" in other.stored_bytes()


def test_a_function_gets_an_attachments_bytes(folder):
    folder.write("a.webp", b"picture")
    got = []
    Project(folder.path, cases=[{"input": {"$file": "a.webp"}}], systems={"app": got.append}).run()
    assert got == [Attachment("a.webp", "image/webp", b"picture")]


@pytest.mark.parametrize(
    ("path", "message"), [("../outside.txt", "outside"), (".env", "hidden"), ("no.png", "not found")]
)
def test_a_case_cannot_attach_just_any_file(folder, path, message):
    folder.write("../outside.txt", "private")
    folder.write(".env", "A=1")
    with pytest.raises(InputError, match=f"line 2: the attachment .*{message}"):
        folder.project([{"input": "a"}, {"input": {"$file": path}}], "").api.cases()
