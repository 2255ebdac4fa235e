"""Repeats a real Inspect log's samples, each copy with its own ids and inputs."""

import json
import sys

if sys.version_info >= (3, 14):
    import zipfile
else:
    from backports.zstd import zipfile

size = int(sys.argv[3])
with zipfile.ZipFile(sys.argv[1]) as real, zipfile.ZipFile(sys.argv[2], "w", zipfile.ZIP_ZSTANDARD) as grown:
    header, summaries = (json.loads(real.read(name)) for name in ("header.json", "summaries.json"))
    samples = [
        json.loads(real.read(f"samples/{each['id']}_epoch_1.json"))
        for each in sorted(summaries, key=lambda each: each["id"])
    ]
    by_id, all_summaries = {each["id"]: each for each in summaries}, []
    for number in range(size):
        sample = samples[number % len(samples)]
        own = {"id": f"gsm8k-{number:06}", "input": f"[{number}] {sample['input']}"}
        grown.writestr(f"samples/{own['id']}_epoch_1.json", json.dumps(sample | own))
        all_summaries.append(by_id[sample["id"]] | own)
    header["eval"]["dataset"] |= {"samples": size, "sample_ids": [each["id"] for each in all_summaries]}
    grown.writestr("summaries.json", json.dumps(all_summaries))
    grown.writestr("header.json", json.dumps(header))
