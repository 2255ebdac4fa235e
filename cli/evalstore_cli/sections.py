"""The commands by task, each with its summary and the arguments of an example.

They are listed here so that --help loads no command, and a command loads no other.
"""

SECTIONS = {
    "Start": {
        "init": ("Create a project that is ready to run.", "capitals --from questions.xlsx"),
        "cases": ("Check the cases, and count them by split and slice.", "--by topic"),
        "feedback": (
            "Turn a bug or production feedback into dev cases.",
            '--input "Capital of Peru?" --expected Lima --source bug-12',
        ),
    },
    "Record": {
        "run": ("Run a system on every case, and print its score.", "baseline candidate"),
        "sweep": ("Run variants of a system, and say what each factor does.", "app --factor params.temperature=0,1"),
        "import": ("Import outputs, another tool's log, or an export.", "outputs.jsonl --as baseline"),
        "amend": (
            "Correct an output, in a new run marked as amended.",
            'candidate --case T-3 --output billing -m "Pasted wrongly"',
        ),
    },
    "Look": {
        "diff": ("Compare two runs, case by case.", "baseline candidate"),
        "score": ("Print each measure with its interval.", "candidate --by topic"),
        "frontier": ("Compare runs on success, cost, latency, tokens and calls.", "small large --require cost=0.01"),
        "show": ("Show one case, its outputs and the evidence.", "T-3 --run baseline --run candidate"),
        "view": ("Read runs, comparisons and cases in a browser.", "old.eval new.eval"),
        "blame": ("Find the run in which a case last changed.", "T-3"),
        "status": ("Say what has changed since each ref's run.", ""),
        "log": ("List runs with their score, branch and note.", "candidate"),
    },
    "Grade": {
        "judge": ("Get judges' and verifiers' verdicts on a saved run.", "candidate --max-cost 5"),
        "pairwise": ("Have a judge choose between two runs' answers.", "baseline candidate"),
        "review": ("Grade answers yourself, blind to their run.", "--sample 100"),
        "tag": ("Tag an answer, or write a note on it.", 'candidate T-3 "wrong team" -m "Reads refund as billing"'),
        "overrule": (
            "Replace a scorer's grade on one case with yours.",
            'candidate T-3 pass -m "Both teams are right"',
        ),
        "agree": ("Measure how well two graders agree.", "helpful labels"),
    },
    "Decide": {
        "decide": ("Run just enough cases to say whether a change may ship.", "--at main"),
        "gate": ("Say whether a recorded run may ship, and exit 0 if so.", "baseline candidate --split holdout"),
        "repeats": ("Print pass@k, pass^k and the unstable cases.", "candidate"),
        "power": ("Say how many cases or repeats an effect needs.", "baseline candidate --effect 0.02"),
        "spec": ("Check acceptance criteria, or write a template.", "--template"),
    },
    "Keep and share": {
        "report": ("Write a report that anyone can rebuild, and pin it.", "--out report.html --pin v1"),
        "verify": ("Check the store, a run, a report, an export or a bundle.", "v1.bundle"),
        "results": ("Write each case's results as CSV, Parquet or JSON.", "candidate --out results.csv"),
        "export": ("Write a run as plain files.", "candidate --out candidate-run"),
        "ref": ("List, read or move refs.", "baseline candidate"),
        "cat": ("Print a pinned report, a run's file, or any object.", "candidate:prompt.md"),
    },
    "Move and maintain": {
        "push": ("Send refs, pins and runs to a folder or a bucket.", "s3://bucket/evals"),
        "pull": ("Fetch them from a remote or a bundle, or repair the store.", "origin baseline"),
        "clone": ("Make a new store from a remote or a bundle.", "v1.bundle audit"),
        "bundle": ("Write a pin or a run as one file.", "v1"),
        "sign": ("Sign a pin or a run with an SSH key.", "v1 --key ~/.ssh/id_ed25519"),
        "forget": ("Drop a run from the store.", "candidate~2"),
        "gc": ("Remove the objects that nothing refers to.", "--dry-run"),
    },
    "Set up": {
        "completion": ("Print the script that completes commands in your shell.", "bash"),
    },
}
