"""The floor for import and score: decode cases and outputs, join them by id, then compress, hash and score them."""

import msgspec
import zstandard
from blake3 import blake3
from plain_scoring import is_correct

decoder = msgspec.json.Decoder()


def blocks(name, packed):
    with open(name, "rb") as file:
        while block := file.read(4 << 20) + file.readline():
            packed.write(blake3(block).digest() + zstandard.compress(block, 3))
            yield decoder.decode_lines(block)


with open("bare.zst", "wb") as packed:
    labels = {case["id"]: case["expected"] for block in blocks("cases.jsonl", packed) for case in block}
    print(
        sum(is_correct(row["output"], labels[row["id"]]) for block in blocks("outputs.jsonl", packed) for row in block)
    )
