"""Case files in each format, as people save them."""

import datetime
import gzip
import hashlib
import json
import re
import zipfile

import openpyxl
import pyarrow
import pytest
import yaml
from pyarrow import parquet

import evalstore
from evalstore import InputError, Project

CASES = [
    {
        "id": "1",
        "input": "Größe – “a”; b, c",
        "expected": "007",
        "critical": True,
        "tags": ["x", "y"],
        "must_include": ["a", "b"],
    },
    {"id": "2", "input": "two\nlines €", "expected": "no", "split": "holdout"},
]
GRID = [
    ["id", "input", "expected", "critical", "tags", "must_include", "split"],
    ["1", CASES[0]["input"], "007", "TRUE", "x, y", "a; b", ""],
    ["2", CASES[1]["input"], "no", "", "", "", "holdout"],
]
CSV = "".join(";".join(f'"{cell}"' for cell in row) + "\r\n" for row in GRID)


def workbook(path, *sheets):
    book = openpyxl.Workbook()
    for number, rows in enumerate(sheets):
        sheet = book.create_sheet(f"S{number}")
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


WRITERS = {
    "windows.csv": lambda path: path.write_bytes(CSV.encode("cp1252")),
    "excel.txt": lambda path: path.write_bytes(CSV.replace('";"', '"\t"').encode("utf-16")),
    "big-endian.csv": lambda path: path.write_bytes(f"\ufeffsep=;\r\n{CSV}".encode("utf-16-be")),
    "c.csv.gz": lambda path: path.write_bytes(gzip.compress(CSV.encode())),
    "c.jsonl.gz": lambda path: path.write_bytes(gzip.compress("\n".join(map(json.dumps, CASES)).encode())),
    "c.yaml": lambda path: path.write_text(yaml.safe_dump({"name": "ours", "cases": CASES})),
    "documents.yml": lambda path: path.write_text(yaml.safe_dump_all(CASES, allow_unicode=True), "utf-16"),
    "c.xlsx": lambda path: workbook(path, [["Read me"]], [["Our cases"], [], *([None, *row] for row in GRID), []]),
    "c.parquet": lambda path: parquet.write_table(
        pyarrow.table({key: [case.get(key) for case in CASES] for key in GRID[0]}), path
    ),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_dataset(tmp_path, name):
    WRITERS[name](tmp_path / name)
    assert Project(cases=name).read_cases() == CASES
    assert Project(cases=name).cases().dataset_version == Project(cases=CASES).cases().dataset_version


@pytest.mark.parametrize("name", [name for name in WRITERS if name.endswith((".gz", ".xlsx", ".parquet"))])
def test_a_cut_file_is_named(tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(InputError, match=name):
        Project(cases=name).cases()


def test_yaml_is_not_retyped(folder):
    texts = ["no", "007", "1e5", "1.10", "2027-01-02", "12:30", "NA", "0x1F", "True"]
    rows = "".join(f"- {{<<: *base, input: {text}}}\n" for text in texts)
    path = folder.write("c.yaml", f"- &base {{input: [1, 1.5, true, null, '2'], expected: x}}\n{rows}")
    cases = folder.api.read_cases(path)
    assert sorted(map(repr, (case["input"] for case in cases))) == sorted(
        map(repr, [*texts, [1, 1.5, True, None, "2"]])
    )
    assert {case["expected"] for case in cases} == {"x"}


def test_a_sheets_cells_are_what_they_show(tmp_path):
    values = [18.0, 0.1 + 0.2, datetime.date(2027, 1, 2), True, 7, 0.25]
    book = openpyxl.load_workbook(workbook("c.xlsx", [["id", "input"], *enumerate(values)]))
    book["S0"]["B6"].number_format, book["S0"]["B7"].number_format = "000", "0%"
    book.save("c.xlsx")
    assert [case["input"] for case in Project(cases="c.xlsx").read_cases()] == [
        "18",
        "0.3",
        "2027-01-02",
        "TRUE",
        "007",
        "25%",
    ]


def test_of_two_sheets_with_cases_one_must_be_named():
    workbook("c.xlsx", [["input"], ["a"]], [["input"], ["b"]])
    with pytest.raises(InputError, match=r'(?s)"S0", "S1".*c\.xlsx#S0'):
        Project(cases="c.xlsx").cases()
    assert Project(cases="c.xlsx#S1").read_cases()[0]["input"] == "b"


def test_several_files_and_globs_are_one_set(folder):
    folder.write("more/a.jsonl", CASES[:1])
    folder.write("b.yaml", yaml.safe_dump(CASES[1:]))
    folder.write("evalstore.toml", '[cases]\npath = ["more/*.jsonl", "b.yaml"]')
    assert folder.api.read_cases() == CASES
    folder.write("more/c.jsonl", [{"id": 1, "input": "again"}])
    with pytest.raises(InputError, match=r"more/c\.jsonl, line 1: .* already used in more/a\.jsonl, line 1"):
        folder.api.cases()


def test_a_data_set_is_fetched_by_name_and_revision(folder, server, tmp_path):
    content, commit = "\n".join(map(json.dumps, CASES)).encode(), "a" * 40
    file = {"type": "file", "path": "test.jsonl", "size": len(content), "oid": hashlib.sha1(content).hexdigest()}

    def hub(request):
        if "/resolve/" in request.path:
            return 200, content, {"x-repo-commit": commit, "etag": f'"{file["oid"]}"'}
        return (
            [file]
            if "/tree/" in request.path
            else {"id": "team/set", "sha": commit, "siblings": [{"rfilename": "test.jsonl"}]}
        )

    server.script = hub
    env = {"HF_ENDPOINT": server.url, "HF_HOME": str(tmp_path / "hub"), "HF_HUB_DISABLE_TELEMETRY": "1"}
    folder.write("evalstore.toml", f'[cases]\npath = "hf://datasets/team/set@{commit}/**/*.jsonl"')
    folder.write("o.jsonl", [{"id": 1, "output": "a b"}])
    assert folder.json("import", "o.jsonl", "--as", "a", env=env)["measures"]["rules"]["mean"] == 1
    assert any(f"/team/set/resolve/{commit}/test.jsonl" in request.path for request in server.requests)
    server.requests.clear()
    folder.cli("score", env=env)
    assert server.requests == []
    folder.cli("init", "new", "--from", "hf://datasets/team/set@refs/convert/parquet/test.jsonl", env=env)
    assert any("refs%2Fconvert%2Fparquet" in request.path for request in server.requests)
    assert "@refs/convert/parquet/test.jsonl" in folder.read("new/evalstore.toml")


def test_promptfoos_assertions_are_a_cases_rules(folder):
    tests = """
        defaultTest:
          assert: [{type: not-icontains, value: sorry}]
        tests:
          - {description: a, vars: {city: Paris}, assert: [{type: contains, value: "{{ city }}"}]}
          - {description: b, vars: {city: Oslo}, assert: [{type: contains, value: Oslo}]}
          - {description: c, vars: {city: Rome}, assert: [{type: contains-json}, {type: regex, value: '\\d'}]}
          - {description: d, vars: {city: Bern}, assert: [{type: equals, value: Bern}]}
          - {description: e, vars: {city: Riga}, assert: [{type: javascript, value: output.length > 1}]}
    """
    folder.write("tests.yaml", tests)
    folder.write("evalstore.toml", '[cases]\npath = "tests.yaml"\nfields = { id = "description" }')
    assert folder.api.cases().notes == [
        "a javascript assertion in 1 case cannot be checked, and is a scorer error there"
    ]
    folder.imported("app", {"a": "In Paris.", "b": "oslo", "c": 'So {"n": 1}.', "d": "Sorry, Bern", "e": "Riga"})
    assert [folder.trial(case).checks["rules"].value for case in "abcde"] == [1, 0, 1, 0, None]


def test_promptfoos_tables(folder):
    path = folder.write("t.csv", 'q,__expected1,__expected2,__metadata:topic\nhi,"contains-any: a, b",Time: 5,x\n')
    [case] = folder.api.read_cases(path)
    assert (case["input"], case["expected"], case["topic"]) == ({"q": "hi"}, "Time: 5", "x")
    assert case["must_pass"] == [{"type": "contains-any", "value": ["a", "b"]}, {"type": "equals", "value": "Time: 5"}]


def zipped_zeros(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=4) as archive, archive.open("a", "w") as member:
        for _ in range(260):
            member.write(bytes(1 << 20))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "write", "message"),
    [
        ("c.jsonl.gz", lambda path: path.write_bytes(gzip.compress(bytes(1 << 20)) * 4000), "unpacks to over"),
        ("c.xlsx", zipped_zeros, "unpacks to over"),
        (
            "c.yaml",
            lambda path: path.write_text(
                "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
            ),
            "aliases unpack",
        ),
        ("c.yaml", lambda path: path.write_text("- input: " + "[" * 100_000), "nest"),
        ("c.yaml", lambda path: path.write_text("- input: a\n  input: b"), "line 2: the key .* twice"),
        (
            "c.yaml",
            lambda path: path.write_text("- input: !!python/object/apply:os.getcwd []\n- b"),
            "item 2: a row must be an object",
        ),
        ("c.csv", lambda path: path.write_bytes(b"input\n" + b"x" * (65 << 20)), "row 2: a cell is past the limit"),
    ],
)
def test_files_past_a_limit_are_refused(tmp_path, name, write, message):
    write(tmp_path / name)
    with pytest.raises(InputError, match=message):
        Project(cases=name).cases()


def test_init_starts_from_the_users_own_cases(folder):
    source = folder.write("../Our questions.csv", "Questions for 2027\nNr;Frage;Antwort\n1;Eins?;1\n2;Zwei?;2\n")
    assert "the columns are a guess" in folder.cli("init", "--from", source).stderr
    assert (
        folder.api.read_cases()[0] == {"id": "1", "input": "Eins?", "expected": "1"} and folder.api.dry_run().calls == 2
    )
    assert folder.imported("a", {"1": "It is 1."}).measures["correct"].mean == 0.5
    with pytest.raises(InputError, match="overwrites nothing"):
        evalstore.init(folder.path, source=source)
    assert "Eins?" in folder.cli("cases", source, "--field", "input=Frage", "--field", "expected=Nr", "--dump").stdout


def test_a_row_that_has_slipped_into_an_empty_last_column_is_refused(folder):
    path = folder.write("c.csv", "input,expected,notes\nWhat is 1,000 + 1?,1001,\nCapital of Peru?,Lima,\n")
    with pytest.raises(InputError, match="row 2: it has more cells than the header's 3"):
        folder.api.read_cases(path)


def test_a_separator_at_the_end_of_most_rows_is_no_slip(folder):
    path = folder.write("c.csv", "id,input,notes\n1,a,checked,\n2,b,checked,\n3,c,,\n4,d,\n")
    assert [case.get("notes") for case in folder.api.read_cases(path)] == ["checked", "checked", None, None]


def test_a_formula_with_no_saved_result_is_not_read_as_an_empty_cell():
    workbook("c.xlsx", [["id", "input", "context"], [1, "a", "b"], [2, "c", "=B3&B2"]])
    with pytest.raises(InputError, match=r"c\.xlsx, cell C3: .* no saved result"):
        Project(cases="c.xlsx").read_cases()


@pytest.mark.parametrize(("saved", "context"), [("<v>ca</v>", {"context": "ca"}), ("<v></v>", {})])
def test_a_formula_is_read_as_the_result_that_excel_saved(saved, context):
    workbook("written.xlsx", [["id", "input", "context"], [2, "c", "=B2"]])
    with zipfile.ZipFile("written.xlsx") as written, zipfile.ZipFile("c.xlsx", "w") as copy:
        for member in written.namelist():
            cell = f'<c r="C2" t="str"><f>B2</f>{saved}</c>'
            copy.writestr(member, re.sub('<c r="C2">.*?</c>', cell, written.read(member).decode()))
    assert Project(cases="c.xlsx").read_cases() == [{"id": "2", "input": "c", **context}]


def test_a_merged_cell_is_in_each_of_its_rows():
    rows = [
        ["id", "input", "passage", "split"],
        [],
        [1, "a", "One", "holdout"],
        [2, "b"],
        [3, "c", "Two"],
        [],
        [4, "d"],
    ]
    book = openpyxl.load_workbook(workbook("c.xlsx", rows))
    for cells in ("A1:A2", "B1:B2", "C3:C4", "D3:D5", "A5:A6", "B5:B6"):
        book["S0"].merge_cells(cells)
    book.save("c.xlsx")
    assert Project(cases="c.xlsx").read_cases() == [
        {"id": "1", "input": "a", "passage": "One", "split": "holdout"},
        {"id": "2", "input": "b", "passage": "One", "split": "holdout"},
        {"id": "3", "input": "c", "passage": "Two", "split": "holdout"},
        {"id": "4", "input": "d"},
    ]


def test_parquets_narrow_floats_and_nanoseconds_are_read_as_written():
    narrow, moment = pyarrow.float32(), pyarrow.timestamp("ns")
    columns = {
        "id": ["1", "2"],
        "input": pyarrow.array([{"at": [0.1]}, {"at": None}], pyarrow.struct([("at", pyarrow.list_(narrow))])),
        "expected": pyarrow.array([3.8, None], narrow),
        "created": pyarrow.array([1_700_000_000_123_456_789, None], moment),
    }
    parquet.write_table(pyarrow.table(columns), "c.parquet")
    assert Project(cases="c.parquet").read_cases() == [
        {"id": "1", "input": {"at": [0.1]}, "expected": 3.8, "created": "2023-11-14T22:13:20.123456"},
        {"id": "2", "input": {"at": None}},
    ]
