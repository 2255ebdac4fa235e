import json

import pytest

from evalstore import InputError, Project

TEXTS = [
    ("gbk", "中国的首都是哪里？", "北京"),
    ("big5", "台灣的首都是哪裡？", "台北"),
    ("cp949", "한국의 수도는 어디입니까?", "서울"),
    ("cp932", "日本の首都はどこですか？", "東京"),
    ("cp1251", "Какая столица России?", "Москва"),
    ("cp1250", "Jaké je hlavní město Česka?", "Praha"),
    ("cp1254", "Türkiye'nin başkenti neresi?", "Ankara"),
    ("cp1252", "What did Brontë write?", "Jane Eyre"),
]


@pytest.mark.parametrize(("encoding", "question", "answer"), TEXTS)
def test_one_line_among_many_plain_ones_tells_the_encoding(folder, encoding, question, answer):
    plain = "".join(f"{n},What is the capital of France?,Paris\r\n" for n in range(1, 300))
    path = folder.write("c.csv", f"id,input,expected\r\n{plain}0,{question},{answer}\r\n".encode(encoding))
    assert folder.api.read_cases(path)[0] == {"id": "0", "input": question, "expected": answer}
    assert "c.csv is not Unicode, and was read as" in folder.api.cases(path).notes[0]


@pytest.mark.parametrize("name", ["c.jsonl", "c.json", "c.yaml"])
@pytest.mark.parametrize("encoding", ["utf-16", "utf-32", "gbk"])
def test_other_text_formats_are_decoded_too(folder, name, encoding):
    case = {"id": "1", "input": "中国的首都是哪里？"}
    path = folder.write(name, json.dumps(case if name == "c.jsonl" else [case], ensure_ascii=False).encode(encoding))
    assert folder.api.read_cases(path) == [case]
    assert bool(folder.api.cases(path).notes) == (encoding == "gbk")


def test_a_named_encoding_is_used_and_kept(folder):
    folder.write("c.csv", "id,input\n1,Größe\n".encode("cp850"))
    folder.write("evalstore.toml", '[cases]\npath = "c.csv"\nencoding = "cp850"')
    folder.api.feedback([{"id": "2", "input": "Tür"}], source="a bug")
    assert [case["input"] for case in folder.api.read_cases()] == ["Größe", "Tür"]
    assert folder.api.cases().notes == []
    for wrong, message in (("ascii", "line 2: the file is not ascii"), ("hex", "no encoding"), ("utf-8", "line 2")):
        folder.write("evalstore.toml", f'[cases]\npath = "c.csv"\nencoding = "{wrong}"')
        with pytest.raises(InputError, match=message):
            folder.api.cases()


def test_the_encoding_of_outputs_is_told_too(folder):
    folder.project([{"id": "1", "input": "?", "expected": "Столица России Москва"}])
    outcome = folder.api.import_run(folder.write("o.csv", "id,output\n1,Столица России Москва\n".encode("cp1251")))
    assert outcome.measures["correct"].mean == 1 and outcome.notes[0].endswith("was read as cp1251")


def test_damaged_utf8_is_not_taken_for_another_encoding(folder):
    path = folder.write("c.csv", "input\nGröße\nTür\n".encode() + b"caf\xe9\n")
    with pytest.raises(InputError, match="line 4: the file is not UTF-8"):
        Project(cases=path).cases()
