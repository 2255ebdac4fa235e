"""Runs atheris on each of our parsers for SECONDS. Anything but a clean error is a failure."""

import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

TARGETS = ("canonical", "catalog", "tables", "events", "verdicts")
SEEDS = [
    b'{"format":1,"refs":{"a":["%b"]},"packs":{"%b":[["%b",3,null]]}}' % ((b"0" * 64,) * 3),
    b'{"id":1,"input":[NaN,"\\ud835"],"critical":"x","must_include":["a"]}\n',
    b'Title\nid;input;tags\n1;"a""b";x,y\n',
    b'{"type":"assistant","message":{"content":[{"type":"text","text":"a"}]}}\n{"type":"usage","cost":1}',
    b"VERDICT: 4/5",
]


def fuzz(target, seconds):
    import atheris

    with atheris.instrument_imports(include=["evalstore", "evalstore_objects", "evalstore_refs"]):
        from evalstore import EvalstoreError, Project, Response, System
        from evalstore.remotes.catalog import read_catalog
        from evalstore.render.values.plain import plain_text
        from evalstore.render.values.traces import transcript_parts
        from evalstore.scorers.judge.rubric import Rubric, single
        from evalstore.systems.pricing import Pricer
        from evalstore.systems.transcripts.events import last_words
        from evalstore.systems.transcripts.parsing import events_in
        from evalstore.systems.transcripts.usage import add_usage
        from evalstore_objects import canonical, frames, packs

    rubric = Rubric(Path(), "helpfulness", single((1, 5)))

    def check_canonical(data):
        try:
            value = canonical.decode(data)
            encoded = canonical.encode(value)
        except (ValueError, RecursionError):
            return
        assert canonical.encode(canonical.decode(encoded)) == encoded

    def check_catalog(data):
        with suppress(EvalstoreError):
            packs.arrived("0" * 64, data)
        read_catalog(frames.packed(data), "it").places()

    def check_tables(data):
        (
            file := Path(
                "cases" + (".jsonl" if data.startswith(b"{") else ".json" if data.startswith(b"[") else ".csv")
            )
        ).write_bytes(data)
        Project().cases(file)

    def check_events(data):
        found = events_in(data.decode(errors="replace"))
        add_usage(Response(None, events=found), Pricer(System(python=str)))
        return last_words(found), plain_text(transcript_parts(found))

    def check_verdicts(data):
        output, _, reply = data.decode(errors="replace").rpartition("\0")
        request = rubric.prompt({"id": "a", "input": "b"}, (output, output))
        with suppress(ValueError):
            assert 1 <= rubric.grade_in(reply, request) <= 5

    check = locals()[f"check_{target}"]

    def one(data):
        with suppress(EvalstoreError):
            check(data)

    atheris.Setup([sys.argv[0], "corpus", f"-max_total_time={seconds}", "-timeout=20"], atheris.instrument_func(one))
    atheris.Fuzz()


def main(seconds):
    failed = False
    with tempfile.TemporaryDirectory() as temporary:
        processes = {}
        for target in TARGETS:
            (corpus := Path(temporary, target, "corpus")).mkdir(parents=True)
            for number, seed in enumerate(SEEDS):
                (corpus / str(number)).write_bytes(seed)
            with open(corpus.with_name("log"), "w") as log:
                command = [sys.executable, Path(__file__).resolve(), seconds, target]
                processes[target] = subprocess.Popen(command, cwd=corpus.parent, stdout=log, stderr=log)
        for target, process in processes.items():
            failed |= bool(status := process.wait())
            lines = Path(temporary, target, "log").read_text(errors="replace").splitlines()
            print(f"{target}:", "\n".join(lines[-40 if status else -1 :]), flush=True)
    return failed


if __name__ == "__main__":
    sys.exit(fuzz(sys.argv[2], sys.argv[1]) if sys.argv[2:] else main(sys.argv[1]))
