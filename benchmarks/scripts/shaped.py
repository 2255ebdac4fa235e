"""Systems that replay GSM8K's recorded answers in several shapes, and a judge. None holds more than the one set."""

import json
import zlib

with open("recorded.json", encoding="utf-8") as file:
    RECORDED = json.load(file)
OTHER_SCRIPTS = str.maketrans("abcdefghijklmnopqrstuvwxyz", "αβγδежзийकखगघ東京大学生مرحبا한국😀")


def answer(question, params, trial):
    place, _, _ = question.partition(" ")
    # Later trials take either model's answer, so that cases are unstable.
    side = params["side"] if trial == 1 else zlib.crc32(f"{place} {trial}".encode()) % 2
    text = f"{place} {RECORDED[int(place) % len(RECORDED)][side]}"
    match params["shape"]:
        case "transcripts":
            from evalstore import Response

            turns = [{"role": ("user", "assistant")[n % 2], "content": f"{n} {text} {question}"} for n in range(40)]
            return Response(text, events=turns, input_tokens=9000, output_tokens=900, cost=0.01)
        case "structured":
            steps = [{"number": n, "words": line.split(), "weight": n / 7} for n, line in enumerate(text.splitlines())]
            return {"steps": steps, "final": {"text": text[-30:], "sure": None}}
        case "scripts":
            return text.translate(OTHER_SCRIPTS)
    return text


def judge(prompt):
    verdict = ("first", "second") if "first, second or tie" in prompt else ("pass", "fail")
    return {"reasoning": "By the length.", "verdict": verdict[len(prompt) % 2]}
