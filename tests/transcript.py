"""Writes down what commands print, with a mask over what differs from one time or machine to the next."""

import json
import re
import shlex
import subprocess

from evalstore_objects import ObjectStore
from harness import COMMAND, Folder

HEX = re.compile(r"(?<![0-9a-z])[0-9a-f]{8,64}(?![0-9a-z])")
STAMP = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:\+00:00|Z)"
MASKS = [
    (STAMP, "<time>"),
    (r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\+00:00", "YYYY-MM-DD hh:mm:ss+00:00"),
    (r"\d{4}-\d\d-\d\d \d\d:\d\d", "YYYY-MM-DD hh:mm"),
    (r"\d{4}-\d\d-\d\d(?!T)", "YYYY-MM-DD"),
    (r"127\.0\.0\.1:\d+", "127.0.0.1:<port>"),
    (r"token=[0-9a-f]+", "token=<token>"),
    # The last digits depend on the maths library, and on how a Python version sums.
    (r"-?\d+\.\d{12,}(?:e-\d+)?", lambda found: f"{round(float(found[0]), 9) + 0}"),
]


class Transcript:
    def __init__(self, root):
        self.root = root
        self.folder = Folder(root / "project")
        self._parts, self._masks, self._objects = [], [], {}

    def __call__(self, *lines):
        """Runs each line's command, whatever its status."""
        for line in lines:
            command = [*COMMAND, *shlex.split(line)]
            done = subprocess.run(command, cwd=self.folder.path, input=b"", capture_output=True, timeout=100)
            self.add(line, done.stdout.decode(), done.stderr.decode(), done.returncode)

    def both(self, *lines):
        """As text, and as JSON."""
        for line in lines:
            self(line, f"{line} --json")

    def add(self, line, stdout, stderr, status):
        assert "evalstore crashed" not in stderr, stderr
        complaints = "".join(f"[stderr] {each}\n" for each in stderr.splitlines())
        self.show(f"$ evalstore {line}", f"{_ended(stdout)}{complaints}[exit {status}]\n")

    def files(self, *patterns):
        for pattern in patterns:
            paths = sorted(filter(lambda path: path.is_file(), self.folder.path.glob(pattern)), key=str)
            assert paths, pattern
            for path in paths:
                self.show(f"$ cat {path.relative_to(self.folder.path)}", path.read_bytes().decode())

    def notebook(self, title, result):
        self.show(f">>> {title}._repr_html_()", re.sub("(</tr>|</p>|</table>)", r"\1\n", str(result._repr_html_())))

    def cd(self, name):
        self.folder = Folder(self.root / name)
        self.show(f"$ cd ../{name}", "")
        return self.folder

    def show(self, title, text=""):
        self._parts.append(f"{title}\n{_ended(text)}".replace("\r", "<CR>").replace("\ufeff", "<BOM>"))
        # Now, since a later command may remove them.
        for objects in map(ObjectStore, self.root.glob("*/.evalstore")):
            for name in set(objects.hashes()) - set(self._objects):
                if objects.is_whole(name):
                    kind, content = objects.read(name)
                    self._objects[name] = kind, content.decode(errors="replace")

    def mask(self, pattern, replacement):
        """For what varies in this scenario alone."""
        self._masks.append((pattern, replacement))

    def mask_latencies(self):
        """Where they are measured. Each call must take 5 ms, since shorter latencies are not printed."""
        self.mask(r"\d\.\d{3} s\b", "#.### s")
        self.mask(r'("(?:p\d\d_latency|latency|seconds)": )[\d.]+', r"\1<seconds>")

    def text(self):
        text = "\n".join(self._parts).replace(str(self.root.resolve()), "<tmp>").replace(str(self.root), "<tmp>")
        varying, numbers = self._varying(), {}

        def masked(found):
            name = next((name for name in varying if name.startswith(found[0])), None)
            if name is None:
                return found[0]
            # As wide as an ID's digits, so that tables stay aligned. Equal values have equal numbers.
            length = f":{len(found[0])}" * (len(found[0]) != 12)
            return f"<varies-{numbers.setdefault(name, len(numbers) + 1):03}{length}>"

        for pattern, replacement in [*self._masks, (HEX, masked), *MASKS]:
            text = re.sub(pattern, replacement, text)
        return text

    def _varying(self):
        """The hashes of objects that hold a time or an environment or reach one that does, and recorded runs' IDs."""
        varying = set()
        for name, (kind, content) in self._objects.items():
            if kind == "environment" or re.search(STAMP, content):
                varying.add(name)
            if kind == "run" and "started" in (run := json.loads(content))["settings"]:
                varying.add(run["id"][-12:])
                # Its outputs hold latencies.
                varying.add(run["outputs"])
        named = {name: set(HEX.findall(content)) for name, (_, content) in self._objects.items()}
        while more := {name for name, others in named.items() if others & varying} - varying:
            varying |= more
        return varying


def _ended(text):
    return text if text.endswith("\n") or not text else f"{text}\n[no line feed at the end]\n"
